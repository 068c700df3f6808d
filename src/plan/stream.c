/* stream.c: hands a tensor's elements to a sink, in order and a part at a time, so that a result on
 * its way to a file is never held whole. Scans and filters, whose parts depend on all the earlier
 * ones, can be computed in parts only so. */
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/threads.h"
#include "plan/cluster/cluster.h"
#include "plan/explain.h"
#include "plan/large.h"
#include "plan/run.h"
#include "tensor/mirror.h"
#include "tensor/pager.h"

enum { SLAB_BYTES = 1 << 22 };

/* A part yet to be handed over. That happens amid a kernel, so its errors are kept apart. */
typedef struct {
    Ctx c;
    Array part;
    size_t size;
} Late;

typedef struct {
    Pass pass;
    Tensor *t;
    Sink *sink;
    void *state;
    Carry *carries; /* of a scan: one for each box that lies across its axis */
    int64_t carry_count, boxes;
    Carry *onward; /* unless NULL, serves in their place */
    bool lags;     /* each part is handed over while the next is computed */
    Late late;
} Stream;

static bool hand_over(Ctx *c, const Stream *s, const Buffer *buffer, const char *bytes,
                      size_t size) {
    if (!buffer_fetch(c, buffer)) return false;
    Progress progress = progress_begin("writing", (double)size);
    bool ok = true;
    for (size_t done = 0, part; ok && done < size; done += part) {
        part =
            (size_t)min_i64((int64_t)(size - done), round_up((int64_t)mem_piece(SLAB_BYTES), 16));
        ok = keep_going(c) && s->sink(c, s->state, bytes + done, part);
        pager_note(buffer, bytes + done, part);
        progress_update(&progress, (double)done);
    }
    progress_end(&progress);
    return ok;
}

static bool hand_over_whole(Ctx *c, const Stream *s, Tensor *t) {
    Array array;
    return t && (lies_in_order(t) || make_dense(c, t)) && as_array(c, t, &array) &&
           async_await(c, array.buffer) &&
           hand_over(c, s, array.buffer, array_start(&array), node_bytes(t));
}

static void hand_over_late(void *state) {
    Stream *s = state;
    Array *part = &s->late.part;
    if (part->buffer) hand_over(&s->late.c, s, part->buffer, array_start(part), s->late.size);
    buffer_release(part->buffer);
    part->buffer = NULL;
}

static bool catch_up(Ctx *c, Stream *s) {
    threads_set_chore(NULL, NULL);
    if (!failed(c)) hand_over_late(s);
    if (!failed(c) && failed(&s->late.c)) c->error = s->late.c.error;
    return !failed(c);
}

static bool take_elements(Ctx *c, Pass *pass, const Box *box, Tensor *const *parts) {
    (void)box;
    Stream *s = (Stream *)pass;
    if (!s->lags || lies_in_order(parts[0]))
        return catch_up(c, s) && hand_over_whole(c, s, parts[0]);
    threads_set_chore(hand_over_late, s);
    make_dense(c, parts[0]);
    Array part;
    if (!catch_up(c, s) || !as_array(c, parts[0], &part)) return false;
    s->late = (Late){*c, part, node_bytes(parts[0])};
    buffer_retain(part.buffer);
    return true;
}

static bool take_filtered(Ctx *c, Pass *pass, const Box *box, Tensor *const *parts) {
    (void)box;
    Tensor *kept = tensor_filter(c, parts[0], parts[1]);
    bool ok = hand_over_whole(c, (Stream *)pass, kept);
    tensor_release(kept);
    return ok;
}

static Carry *scan_carry(Ctx *c, Stream *s, const Box *box) {
    const Pass *pass = &s->pass;
    if (!s->carries) {
        int64_t count = 1;
        for (int i = s->t->axis + 1; i < pass->shape.rank; i++)
            count *= divide_up(pass->shape.dims[i], pass->step.dims[i]);
        if (!(s->carries = mem_zeroed(c, (size_t)count, sizeof(Carry)))) return NULL;
        s->carry_count = count;
    }
    Carry *carry = &s->carries[s->boxes++ % s->carry_count];
    carry->done = box->start[s->t->axis];
    return carry;
}

static bool take_scanned(Ctx *c, Pass *pass, const Box *box, Tensor *const *parts) {
    Stream *s = (Stream *)pass;
    const Device *device = c->engine->device;
    Carry *carry = s->onward;
    if (!carry && !box_spans(box, s->t, s->t->axis)) carry = scan_carry(c, s, box);
    Array in;
    bool ready = !failed(c) && make_dense(c, parts[0]) && as_array(c, parts[0], &in);
    Buffer *out = ready ? device->allocate(c, node_bytes(parts[0])) : NULL;
    bool ok = out && engine_run(c, &(Command){COMMAND_SCAN, &in, 1, out, .carry = carry,
                                              .fold = s->t->fold, .axis = s->t->axis});
    if (ok) note_read(parts, 1);
    if (s->onward) s->onward->done += box->shape.dims[s->t->axis];
    ok = ok && hand_over(c, s, out, out->data, out->size);
    buffer_release(out);
    return ok;
}

/* Where parts cost nothing to make small, several should stay in the cache: one being computed, one
 * being handed over, and the sink's copies. */
static double cached_bytes(const Pass *pass, const Shape *box) {
    return 4 * pass_part_bytes(pass, box);
}

/* `user` is `t` if nothing will want it afterwards, or else NULL. */
static PassOutcome plan_stream(Ctx *c, Stream *s, Tensor *user) {
    Tensor *t = s->t;
    Pass *pass = &s->pass;
    bool is_running = t->kind == NODE_SCAN || t->kind == NODE_COMPRESS;
    pass->shape = tensor_shape(is_running ? t->inputs[0] : t);
    pass->ordered = all_axes(pass->shape.rank);
    pass->overhead = pass->is_light ? cached_bytes : pass_part_bytes;
    pass->take = t->kind == NODE_SCAN ? take_scanned : is_running ? take_filtered : take_elements;
    pass_add(pass, is_running ? t->inputs[0] : t, user);
    if (t->kind == NODE_COMPRESS) pass_add(pass, t->inputs[1], NULL);
    return pass_plan(c, pass);
}

static void stream_free(Stream *s) {
    while (s->carry_count) buffer_release(s->carries[--s->carry_count].state);
    mem_free(s->carries);
    buffer_release(s->late.part.buffer);
    pass_free(&s->pass);
}

bool scan_onward(Ctx *c, Tensor *t, Carry *carry, Sink *sink, void *state) {
    PassOutcome outcome;
    do {
        Stream s = {{.whole = ~(1U << t->axis)}, t, sink, state, .onward = carry};
        outcome = plan_stream(c, &s, NULL);
        if (outcome == PASS_READY) outcome = pass_run(c, &s.pass);
        stream_free(&s);
    } while (outcome == PASS_AGAIN);
    return outcome == PASS_READY;
}

PassOutcome spool_in_parts(Ctx *c, Tensor *t, bool heavy) {
    Spool spool = {0};
    Stream s = {.pass.is_light = !heavy, .t = t, .sink = spool_write, .state = &spool};
    /* Room is found first, so that too much is refused before any work. */
    if (!spool_expect(c, &spool, node_bytes(t)))
        error_prefix(c, "%s needs %s for %s: ", node_operation(t),
                     size_text((double)node_bytes(t)).text, tensor_type(t).text);
    PassOutcome outcome = failed(c) ? PASS_FAILED : plan_stream(c, &s, t);
    if (outcome == PASS_READY) outcome = pass_run(c, &s.pass);
    Buffer *contents = outcome == PASS_READY ? spool_contents(c, &spool) : NULL;
    if (contents) {
        if (c->engine->explain) explain_result(c->engine->explain, t, spool.on_disk);
        node_become_data(t, buffer_retain(contents));
    }
    stream_free(&s);
    spool_close(&spool);
    return failed(c) ? PASS_FAILED : outcome;
}

/* What fits is cut only to spare the result's memory, and only where cutting costs nothing. A small
 * result is stored for its other holders, until many such would fill the budget. */
static bool is_best_whole(const Tensor *t) {
    bool cuts_freely = !node_is_primitive(t) || t->kind == NODE_CONCAT || t->kind == NODE_SCAN ||
                       t->kind == NODE_COMPRESS;
    if (t->size && t->refs > 1 && mem_exceeds_share(buffer_live_bytes(), 2)) return false;
    return node_bytes(t) <= mem_piece(SLAB_BYTES) || (!cuts_freely && can_keep(t));
}

static PassOutcome try_stream(Ctx *c, Stream *s, bool is_last_use) {
    Tensor *t = s->t;
    bool heavy = false;
    if (!lies_in_order(t) && !is_heavy(c, t, &heavy)) return PASS_FAILED;
    if (!heavy && (lies_in_order(t) || is_best_whole(t)))
        return hand_over_whole(c, s, t) ? PASS_READY : PASS_FAILED;
    Tensor *first = heavy ? fold_to_share(t) : NULL;
    if (!heavy && !node_is_primitive(t))
        first = plan_kernel(&c->engine->plan, c->engine->device, t, NULL, NULL);
    if (first) return compute_first(c, first);

    s->pass.is_light = !heavy;
    PassOutcome outcome = plan_stream(c, s, is_last_use ? t : NULL);
    if (outcome == PASS_IMPOSSIBLE) return compute_first(c, t);
    if (outcome != PASS_READY) return outcome;
    /* A feed's window does not last, and its next part may be long in coming. A profile would
     * charge the writing to the kernel. */
    s->lags = !s->pass.cut.tap_count && !c->profile && c->engine->device == host_device();
    outcome = pass_run(c, &s->pass);
    return catch_up(c, s) ? outcome : PASS_FAILED;
}

bool tensor_drain(Ctx *c, Tensor *t, Sink *sink, void *state) {
    if (!t) return false;
    if (node_is_reshape(t)) tensor_replace(&t, tensor_retain(t->inputs[0]));
    if (cluster_wants(c, t)) return cluster_drain(c, t, sink, state);
    const Device *outer = c->engine->device;
    c->engine->device = device_of(c->engine, t);
    PassOutcome outcome;
    do {
        Stream s = {.t = t, .sink = sink, .state = state};
        outcome = try_stream(c, &s, t->refs == 1);
        stream_free(&s);
    } while (outcome == PASS_AGAIN);
    c->engine->device = outer;
    tensor_release(t);
    return outcome == PASS_READY;
}

bool tensor_stream(Ctx *c, Tensor *t, Sink *sink, void *state) {
    return tensor_drain(c, tensor_retain(t), sink, state);
}
