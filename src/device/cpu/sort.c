/* sort.c: sort, partition and select, which move keys alone and turn them back into elements. */
#include <stdatomic.h>

#include "device/cpu/buckets.h"
#include "device/cpu/routines.h"

enum { TOO_SHORT_TO_SPLIT = 32 };

typedef struct {
    LongSort long_sort;
    const Work *work;
    Lines lines;
    bool selects;
    Desks desks;     /* for short lines */
    int64_t line;    /* the long one at hand */
    atomic_uint saw; /* in that */
} Sorting;

static Wanted wanted_of(const Sorting *s, int64_t line) {
    if (s->work->count == 1) return (Wanted){0};
    const Array *ranks = &s->work->in[1];
    return (Wanted){work_item(s->work, ranks, line), array_size(ranks, -1), 0};
}

static char *result_of(const Sorting *s, int64_t line) {
    const Array *out = &s->work->out;
    return array_start(out) + line * array_size(out, -1) * s->lines.coding.size;
}

static void pick_wanted(const Sorting *s, int64_t line, Wanted wanted, const void *keys,
                        int64_t n) {
    for (int64_t i = 0; i < wanted.count; i++) {
        int64_t place = wanted.ranks[i] - wanted.first;
        if (place >= 0 && place < n)
            set_element(&s->lines.coding, result_of(s, line), i,
                        signed_item(keys, place, s->lines.loops->key_size));
    }
}

static bool spreads_nan(const Sorting *s, unsigned saw) {
    return s->selects && s->work->routine.settings[0].whole && saw & SAW_NAN;
}

static void spread_nan(const Sorting *s, int64_t line) {
    for (int64_t i = array_size(&s->work->out, -1); i--;)
        set_element(&s->lines.coding, result_of(s, line), i, s->lines.coding.nan_key);
}

static bool misplaces_zeros(const Sorting *s, unsigned saw) {
    return s->work->routine.id == ROUTINE_sort && saw & SAW_MINUS_ZERO;
}

/* The keys have parted -0.0 from 0.0, but a stable sort leaves them in their first order. */
static void restore_zeros(const Sorting *s, int64_t line) {
    const Lines *lines = &s->lines;
    Coding tied = lines->coding;
    tied.ties_zeros = true;
    char *sorted = result_of(s, line);
    int64_t zero = key_of_bits(&tied, 0),
            first = count_before(&tied, sorted, lines->n, zero, false);
    int64_t end = count_before(&tied, sorted, lines->n, zero, true);
    Line source = line_at(lines, line);
    lines->loops->copy_zeros(sorted + first * tied.size, end - first, source.start, source.stride);
}

static void short_task(void *job, int64_t task, int worker) {
    const Sorting *s = job;
    const Lines *lines = &s->lines;
    const OrderLoops *order = lines->loops;
    Tile tile = lines_of_task(lines, task);
    int64_t n = lines->n, total = tile.rows * n;
    char *keys = desk_of(&s->desks, worker);
    unsigned saw = lines_read(lines, tile, keys, keys + total * order->key_size);
    bool sorts_all = s->work->count == 1 || n <= TOO_SHORT_TO_SPLIT;
    if (sorts_all) order->sort(keys, tile.rows, n, (Wanted){0});
    for (int64_t i = 0; s->work->count > 1 && i < tile.rows; i++) {
        Wanted wanted = wanted_of(s, tile.row + i);
        char *own = keys + i * n * order->key_size;
        if (spreads_nan(s, saw) && order->range(own, n).high == lines->coding.nan_key) {
            spread_nan(s, tile.row + i);
            continue;
        }
        if (!sorts_all) order->sort(own, 1, n, wanted);
        if (s->selects) pick_wanted(s, tile.row + i, wanted, own, n);
    }
    if (!s->selects) order->decode(result_of(s, tile.row), keys, total, &lines->coding);
    for (int64_t i = 0; misplaces_zeros(s, saw) && i < tile.rows; i++)
        restore_zeros(s, tile.row + i);
}

static void read_keys(LongSort *sort, void *keys, int64_t first, int count, char *stage) {
    Sorting *s = (Sorting *)sort;
    unsigned saw = lines_read(&s->lines, (Tile){s->line, first, 1, count, 0}, keys, stage);
    if (saw & ~s->saw) s->saw |= saw;
}

static void take_keys(LongSort *sort, void *keys, int64_t first, int64_t count) {
    const Sorting *s = (Sorting *)sort;
    const Coding *coding = &s->lines.coding;
    if (s->selects) {
        pick_wanted(s, s->line, (Wanted){sort->wanted.ranks, sort->wanted.count, first}, keys,
                    count);
    } else {
        sort->loops->decode(result_of(s, s->line) + first * coding->size, keys, count, coding);
    }
}

static bool sort_long_line(Ctx *c, Sorting *s) {
    const Lines *lines = &s->lines;
    bool in_result = !s->selects && lines->coding.size == lines->loops->key_size;
    s->saw = 0;
    s->long_sort = (LongSort){lines->n,
                              lines->loops,
                              wanted_of(s, s->line),
                              .read = read_keys,
                              .take = take_keys,
                              .home = in_result ? result_of(s, s->line) : NULL,
                              .only_wanted = s->selects};
    if (!sort_in_buckets(c, &s->long_sort)) return false;
    if (spreads_nan(s, s->saw)) spread_nan(s, s->line);
    if (misplaces_zeros(s, s->saw)) restore_zeros(s, s->line);
    return true;
}

static bool sort_lines(Ctx *c, const Work *work, Sense sense) {
    Sorting s = {.work = work,
                 .lines = lines_of(&work->in[0], sense, false),
                 .selects = work->routine.id == ROUTINE_select};
    if (s.lines.n <= LONG_LINE)
        return lines_deal(c, &s.lines, &s.desks, sizeof(int64_t), short_task, &s);
    while (s.line < s.lines.count && sort_long_line(c, &s)) s.line++;
    return s.line == s.lines.count;
}

bool cpu_sort(Ctx *c, const Work *work) {
    return sort_lines(c, work, (Sense)work->routine.settings[0].whole);
}

bool cpu_partition(Ctx *c, const Work *work) { return sort_lines(c, work, ASCENDING); }

bool cpu_select(Ctx *c, const Work *work) { return sort_lines(c, work, ASCENDING); }
