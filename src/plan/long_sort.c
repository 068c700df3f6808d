/* long_sort.c: a line is sorted a run at a time into a spool. Then, over and over, the least
 * elements that are left in all the runs are collected and sorted, which is quicker than a heap.
 * They are collected in the order of the runs, so the whole is stable. */
#include "base/memory.h"
#include "base/progress.h"
#include "device/work.h"
#include "plan/long_lines.h"
#include "plan/run.h"
#include "tensor/order.h"
#include "tensor/pager.h"

enum { LEAST_SHARE = 16 };

/* What is left of a run. A round looks at its share, which ends at `stop`. */
typedef struct {
    int64_t at, stop, end;
    int64_t first_key, last_key; /* of the share: so a run that must wait is not touched */
} Run;

typedef struct {
    Pass pass;
    const Tensor *t;
    bool gives_places;
    Sense sense;
    Coding coding;
    int64_t n, room, run_count;
    /* The batch: `count` elements, where each stood in the line, and room for the result. */
    Buffer *elements, *places, *sorted;
    int64_t count;
    Spool run_elements, run_places, result;
    Run *runs;
} Sorter;

static bool sort_batch(Ctx *c, const Sorter *s) {
    Layout line = layout_dense(&(Shape){1, {s->count}});
    Array in = {s->elements, s->t->inputs[0]->dtype, line};
    Work work = {
        {s->gives_places ? ROUTINE_argsort : ROUTINE_sort, .count = 1, .settings = {{s->sense}}},
        .out = {NULL, s->t->dtype, line}};
    return command_execute(
        c, &(Command){COMMAND_ROUTINE, &in, 1, s->sorted, host_device(), .work = &work});
}

static bool spool_items(Ctx *c, Spool *spool, const Buffer *items, int64_t count, int64_t size) {
    return spool_write(c, spool, items->data, (size_t)(count * size));
}

static bool write_run(Ctx *c, Sorter *s, int64_t first) {
    int size = s->coding.size;
    if (!first && !(spool_expect(c, &s->run_elements, (size_t)(s->n * size)) &&
                    (!s->gives_places || spool_expect(c, &s->run_places, (size_t)s->n * 8))))
        return false;
    if (!sort_batch(c, s)) return false;
    if (!s->gives_places) return spool_items(c, &s->run_elements, s->sorted, s->count, size);
    int64_t *order = (int64_t *)s->sorted->data;
    for (int64_t i = 0; i < s->count; i++) {
        set_signed_item(s->places->data, i, size, signed_item(s->elements->data, order[i], size));
        order[i] += first;
    }
    return spool_items(c, &s->run_elements, s->places, s->count, size) &&
           spool_items(c, &s->run_places, s->sorted, s->count, 8);
}

static void start_share(const Sorter *s, Run *run, const Buffer *elements) {
    if (run->at == run->end) return;
    run->stop = min_i64(run->at + s->room / s->run_count, run->end);
    run->first_key = key_at(&s->coding, elements->data, run->at);
    run->last_key = key_at(&s->coding, elements->data, run->stop - 1);
    pager_note(elements, elements->data + run->at * s->coding.size,
               (size_t)((run->stop - run->at) * s->coding.size));
}

static void copy_items(Buffer *to, int64_t at, const Buffer *from, const Run *run, int64_t count,
                       int64_t size) {
    memcpy(to->data + at * size, from->data + run->at * size, (size_t)(count * size));
    pager_note(from, from->data + run->at * size, (size_t)((run->stop - run->at) * size));
}

/* Collects all that comes no later than the earliest end of a share. */
static void collect(Sorter *s, const Buffer *elements, const Buffer *places) {
    Run *end = s->runs + s->run_count, *limit = end;
    for (Run *run = s->runs; run < end; run++)
        if (run->stop < run->end && (limit == end || run->last_key < limit->last_key)) limit = run;
    int64_t bound = limit < end ? limit->last_key : INT64_MAX, size = s->coding.size;
    s->count = 0;
    for (Run *run = s->runs; run < end; run++) {
        bool or_equal = run <= limit;
        if (run->at == run->end || run->first_key > bound || (run->first_key == bound && !or_equal))
            continue;
        int64_t count = count_before(&s->coding, elements->data + run->at * size,
                                     run->stop - run->at, bound, or_equal);
        copy_items(s->elements, s->count, elements, run, count, size);
        if (places) copy_items(s->places, s->count, places, run, count, 8);
        s->count += count;
        run->at += count;
        start_share(s, run, elements);
    }
}

static bool write_round(Ctx *c, Sorter *s) {
    if (!sort_batch(c, s)) return false;
    int64_t *order = (int64_t *)s->sorted->data;
    for (int64_t i = 0; s->gives_places && i < s->count; i++)
        order[i] = ((const int64_t *)s->places->data)[order[i]];
    return spool_items(c, &s->result, s->sorted, s->count, (int64_t)dtype_size(s->t->dtype));
}

static void close_runs(Sorter *s) {
    spool_close(&s->run_elements);
    spool_close(&s->run_places);
}

static bool merge_runs(Ctx *c, Sorter *s) {
    const Buffer *elements = spool_contents(c, &s->run_elements);
    const Buffer *places = s->gives_places ? spool_contents(c, &s->run_places) : NULL;
    if (failed(c)) return false;
    for (int64_t i = 0; i < s->run_count; i++) {
        s->runs[i] = (Run){.at = i * s->room, .end = min_i64((i + 1) * s->room, s->n)};
        start_share(s, &s->runs[i], elements);
    }
    Progress progress = progress_begin("merging", (double)s->n);
    bool ok = true;
    for (int64_t done = 0; ok && done < s->n; done += s->count) {
        collect(s, elements, places);
        ok = write_round(c, s);
        progress_update(&progress, (double)done);
    }
    progress_end(&progress);
    close_runs(s);
    return ok;
}

static bool take_part(Ctx *c, Pass *pass, const Box *box, Tensor *const *parts) {
    Sorter *s = (Sorter *)pass;
    const char *elements = tensor_elements(c, parts[0]);
    if (!elements) return false;
    int64_t size = s->coding.size, at = box->start[box->shape.rank - 1];
    for (int64_t done = 0, count; done < parts[0]->size; done += count, at %= s->n) {
        count = min_i64(min_i64(parts[0]->size - done, s->n - at), s->room - s->count);
        memcpy(s->elements->data + s->count * size, elements + done * size, (size_t)(count * size));
        s->count += count;
        at += count;
        if (s->count < s->room && at < s->n) continue;
        if (!write_run(c, s, at - s->count) || (at == s->n && !merge_runs(c, s))) return false;
        s->count = 0;
    }
    note_read(parts, 1);
    return true;
}

static bool make_room(Ctx *c, Sorter *s) {
    enum { MOST_BYTES = 1 << 29 };
    s->room = max_i64(1, 2 * (int64_t)mem_piece(MOST_BYTES) / order_working_bytes(s->t));
    while (s->room / divide_up(s->n, s->room) < LEAST_SHARE) s->room *= 2;
    s->run_count = divide_up(s->n, s->room);
    size_t room = (size_t)s->room;
    if ((s->elements = buffer_new(c, room * (size_t)s->coding.size)) &&
        (s->sorted = buffer_new(c, room * dtype_size(s->t->dtype))) &&
        (!s->gives_places || (s->places = buffer_new(c, room * sizeof(int64_t)))) &&
        (s->runs = mem_zeroed(c, (size_t)s->run_count, sizeof(Run))) &&
        spool_expect(c, &s->result, node_bytes(s->t)))
        return true;
    error_prefix(c, "cannot sort %s: ", tensor_type(s->t->inputs[0]).text);
    return false;
}

PassOutcome sort_in_runs(Ctx *c, Tensor *t) {
    Sense sense = t->routine->count ? (Sense)t->routine->settings[0].whole : ASCENDING;
    Sorter s = {{.ordered = all_axes(t->rank), .overhead = pass_part_bytes, .take = take_part},
                t,
                t->routine->id == ROUTINE_argsort,
                sense,
                coding_of(t->inputs[0]->dtype, sense, true),
                .n = line_length(t)};
    PassOutcome outcome = plan_lines(c, &s.pass, t, true);
    if (outcome == PASS_READY) outcome = make_room(c, &s) ? pass_run(c, &s.pass) : PASS_FAILED;
    Buffer *result = outcome == PASS_READY ? spool_contents(c, &s.result) : NULL;
    if (failed(c)) outcome = PASS_FAILED;
    pass_free(&s.pass);
    finish_lines(c, t, outcome, result);
    close_runs(&s);
    spool_close(&s.result);
    mem_free(s.runs);
    buffer_release(s.elements);
    buffer_release(s.places);
    buffer_release(s.sorted);
    return outcome;
}
