/* argsort.c: sorts tags, which hold a key above a place, so the sort is plain and yet stable.
 * Of a key that does not fit, the low bits are left out; tags that then tie are sorted again. */
#include "device/cpu/argsort.h"

#include "base/threads.h"
#include "device/cpu/buckets.h"
#include "device/cpu/routines.h"

static const OrderLoops *tag_loops(void) { return order_loops(sizeof(int64_t)); }

static int bit_length(uint64_t x) { return x ? 64 - __builtin_clzll(x) : 0; }

static Tagging tagging_for(const Lines *lines, KeyRange range) {
    int place_bits = bit_length((uint64_t)lines->n - 1);
    int excess = bit_length((uint64_t)range.high - (uint64_t)range.low) + place_bits - 63;
    return (Tagging){range.low, excess > 0 ? excess : 0, place_bits};
}

static const KeyRange NARROW_KEYS = {INT32_MIN, INT32_MAX};

static void sort_again(const Lines *lines, Line line, int64_t *tags, int64_t count, bool rising);

static void settle_ties(const Lines *lines, Line line, int64_t *tags, int64_t count, Tagging how) {
    for (int64_t first = 0, end; first < count - 1; first = end) {
        for (end = first + 1; end < count && !((tags[first] ^ tags[end]) >> how.place_bits);) end++;
        if (end - first > 1) sort_again(lines, line, tags + first, end - first, true);
    }
}

/* Goes by the places alone, and leaves tags. `rising` says that the places are in order. */
static void sort_again(const Lines *lines, Line line, int64_t *tags, int64_t count, bool rising) {
    int64_t mask = ((int64_t)1 << bit_length((uint64_t)lines->n - 1)) - 1;
    KeyRange range = NO_KEYS;
    for (int64_t i = 0; i < count; i++) {
        int64_t key = line_key(lines, line, tags[i] & mask);
        range = range_joined(range, (KeyRange){key, key});
    }
    if (rising && range.low == range.high) return;
    Tagging how = tagging_for(lines, range);
    for (int64_t i = 0; i < count; i++) {
        uint64_t key = (uint64_t)line_key(lines, line, tags[i] & mask) - (uint64_t)how.low;
        tags[i] = (int64_t)(key >> how.shift << how.place_bits) | (tags[i] & mask);
    }
    tag_loops()->sort(tags, 1, count, (Wanted){0});
    if (how.shift) settle_ties(lines, line, tags, count, how);
}

void argsort_places(const Lines *lines, Line line, int64_t *places, int64_t count) {
    sort_again(lines, line, places, count, false);
    tag_loops()->untag(places, count, bit_length((uint64_t)lines->n - 1));
}

void argsort_tile(const Lines *lines, Tile tile, int64_t *places, char *stage) {
    const OrderLoops *order = lines->loops;
    int64_t n = lines->n, total = tile.rows * n;
    lines_read(lines, tile, stage, (char *)places);
    Tagging how =
        tagging_for(lines, order->key_size == 4 ? NARROW_KEYS : order->range(stage, total));
    order->tag(places, stage, tile.rows, n, 0, how);
    tag_loops()->sort(places, tile.rows, n, (Wanted){0});
    for (int64_t i = 0; how.shift && i < tile.rows; i++)
        settle_ties(lines, line_at(lines, tile.row + i), places + i * n, n, how);
    order->untag(places, total, how.place_bits);
}

typedef struct {
    LongSort long_sort;
    const Lines *lines;
    int64_t line;
    Tagging how;
    KeyRange ranges[MAX_THREADS];
} LongLine;

static void range_task(void *job, int64_t task, int worker) {
    enum { PIECE = 1 << 10 };
    LongLine *l = job;
    _Alignas(64) int64_t keys[PIECE], stage[PIECE];
    KeyRange range = l->ranges[worker];
    int64_t end = min_i64((task + 1) * LONG_LINE, l->lines->n);
    for (int64_t first = task * LONG_LINE; first < end; first += PIECE) {
        int count = (int)min_i64(PIECE, end - first);
        lines_read(l->lines, (Tile){l->line, first, 1, count, 0}, keys, (char *)stage);
        range = range_joined(range, l->lines->loops->range(keys, count));
    }
    l->ranges[worker] = range;
}

static bool choose_tagging(Ctx *c, LongLine *l) {
    const Lines *lines = l->lines;
    l->how = tagging_for(lines, NARROW_KEYS);
    if (lines->loops->key_size == 4) return true;
    int workers = workers_for((double)lines->n);
    for (int i = 0; i < workers; i++) l->ranges[i] = NO_KEYS;
    if (!parallel_for(c, divide_up(lines->n, LONG_LINE), workers, range_task, l)) return false;
    for (int i = 1; i < workers; i++) l->ranges[0] = range_joined(l->ranges[0], l->ranges[i]);
    l->how = tagging_for(lines, l->ranges[0]);
    return true;
}

static void read_tags(LongSort *sort, void *tags, int64_t first, int count, char *stage) {
    const LongLine *l = (LongLine *)sort;
    lines_read(l->lines, (Tile){l->line, first, 1, count, 0}, stage, tags);
    l->lines->loops->tag(tags, stage, 1, count, first, l->how);
}

static void take_tags(LongSort *sort, void *tags, int64_t first, int64_t count) {
    (void)first;
    const LongLine *l = (LongLine *)sort;
    if (l->how.shift) settle_ties(l->lines, line_at(l->lines, l->line), tags, count, l->how);
    sort->loops->untag(tags, count, l->how.place_bits);
}

bool argsort_long_line(Ctx *c, const Lines *lines, int64_t line, int64_t *places) {
    LongLine l = {
        {lines->n, tag_loops(), .read = read_tags, .take = take_tags, .home = (char *)places},
        .lines = lines,
        .line = line};
    if (!choose_tagging(c, &l)) return false;
    if (l.how.shift) l.long_sort.together = ((int64_t)1 << l.how.place_bits) - 1;
    return sort_in_buckets(c, &l.long_sort);
}

typedef struct {
    Lines lines;
    int64_t *places;
    Desks desks;
} ShortLines;

static void short_task(void *job, int64_t task, int worker) {
    const ShortLines *s = job;
    Tile tile = lines_of_task(&s->lines, task);
    argsort_tile(&s->lines, tile, s->places + tile.row * s->lines.n, desk_of(&s->desks, worker));
}

bool cpu_argsort(Ctx *c, const Work *work) {
    Lines lines = lines_of(&work->in[0], (Sense)work->routine.settings[0].whole, true);
    int64_t *places = (int64_t *)array_start(&work->out);
    if (lines.n > LONG_LINE) {
        for (int64_t line = 0; line < lines.count; line++)
            if (!argsort_long_line(c, &lines, line, places + line * lines.n)) return false;
        return true;
    }
    ShortLines s = {lines, places, {0}};
    return lines_deal(c, &lines, &s.desks, ARGSORT_STAGE, short_task, &s);
}
