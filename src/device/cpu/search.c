/* search.c: bisection. A table that many queries share is turned into keys first. */
#include "base/threads.h"
#include "device/cpu/keys.h"
#include "device/cpu/routines.h"

enum { PIECE = 1 << 10 };

typedef struct {
    Lines tables, queries;
    bool or_equal;
    int64_t *out, pieces;
    const char *keys; /* of the one table, or NULL */
} Search;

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
        queries->loops->search(out, s->keys, s->tables.n, keys, count, s->or_equal);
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
    }
    bool ok = parallel_for(c, s.queries.count * s.pieces, workers_for(20 * (double)total),
                           search_task, &s);
    buffer_release(keys);
    return ok;
}
