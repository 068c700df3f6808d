/* search.c: bisection. A table that many queries share is turned into keys first. */
#include <string.h>

#include "base/threads.h"
#include "device/cpu/keys.h"
#include "device/cpu/routines.h"

enum { PIECE = 1 << 10 };

typedef struct {
    Lines tables, queries;
    bool or_equal;
    int64_t *out, pieces;
    const char *keys; /* of the one table, or NULL */
    bool rises;       /* whether those are known to be in order, as they should be */
} Search;

static bool rises(const char *keys, int64_t n, int key_size) {
    int64_t i = 1;
    while (i < n && signed_item(keys, i - 1, key_size) <= signed_item(keys, i, key_size)) i++;
    return i >= n;
}

/* Queries that lie close together, as sorted ones do, need only a stretch of the table. */
static void search_keys(const Search *s, int64_t *out, const void *keys, int count) {
    const OrderLoops *order = s->queries.loops;
    int64_t stretch[2] = {0, s->tables.n};
    if (s->rises) {
        KeyRange range = order->range(keys, count);
        _Alignas(64) int64_t wide[GROUP] = {range.low, range.high};
        _Alignas(64) int32_t narrow[GROUP] = {(int32_t)range.low, (int32_t)range.high};
        order->search(stretch, s->keys, s->tables.n, order->key_size == 8 ? (void *)wide : narrow,
                      2, s->or_equal);
    }
    int64_t first = stretch[0], n = stretch[1] - first;
    if (n) {
        order->search(out, s->keys + first * order->key_size, n, keys, count, s->or_equal);
    } else {
        memset(out, 0, (size_t)count * sizeof *out);
    }
    if (first)
        for (int i = 0; i < count; i++) out[i] += first;
}

static void search_task(void *job, int64_t task, int worker) {
    (void)worker;
    const Search *s = job;
    const Lines *queries = &s->queries;
    int64_t line = task / s->pieces, first = task % s->pieces * PIECE;
    int64_t *out = s->out + line * queries->n + first;
    int count = (int)min_i64(PIECE, queries->n - first);
    _Alignas(64) int64_t keys[PIECE] = {0}, stage[PIECE / 4];
    lines_read(queries, (Tile){line, first, 1, count, 0}, keys, (char *)stage);
    if (s->keys) {
        search_keys(s, out, keys, count);
        return;
    }
    const char *table = line_at(&s->tables, line).start;
    for (int i = 0; i < count; i++)
        out[i] = count_before(&queries->coding, table, s->tables.n,
                              signed_item(keys, i, queries->loops->key_size), s->or_equal);
}

bool cpu_search(Ctx *c, const Work *work) {
    enum { ENCODED_PER_BISECTION = 64 }; /* keys, in the same time */
    Search s = {lines_of(&work->in[0], ASCENDING, true), lines_of(&work->in[1], ASCENDING, true),
                work->routine.settings[0].whole, .out = (int64_t *)array_start(&work->out)};
    const Lines *tables = &s.tables;
    s.pieces = divide_up(s.queries.n, PIECE);
    int64_t total = s.queries.count * s.queries.n;
    size_t key_bytes = (size_t)(tables->n * tables->loops->key_size);
    Buffer *keys = NULL;
    if (layout_distinct(&tables->matrix.rows) == 1 && total > tables->n / ENCODED_PER_BISECTION &&
        buffer_can_keep(key_bytes)) {
        if (!(keys = buffer_new(c, key_bytes))) return false;
        tables->loops->encode(keys->data, line_at(tables, 0).start, tables->n, &tables->coding);
        s.keys = keys->data;
        s.rises = s.queries.n >= PIECE && total >= tables->n &&
                  rises(s.keys, tables->n, tables->loops->key_size);
    }
    bool ok = parallel_for(c, s.queries.count * s.pieces, workers_for(20 * (double)total),
                           search_task, &s);
    buffer_release(keys);
    return ok;
}
