/* attention.c: deals the tiles of queries of each head to the threads. */
#include "device/cpu/attention.h"

#include <string.h>

#include "base/threads.h"
#include "device/cpu/routines.h"

typedef struct {
    const Work *work;
    const AttentionLoops *loops;
    Head head;
    int64_t size, tiles; /* of an element, and in a head */
    int workers;
    Buffer *scratch;
    /* Going back, a head's tiles are dealt round `teams`, each with sums of its own. */
    int64_t teams, first_item, sums_size;
    Buffer *sums;
} Attention;

static bool begin(Ctx *c, const Work *work, Attention *a) {
    const Setting *settings = work->routine.settings;
    const Array *in = work->in;
    *a = (Attention){work, loops.attention[work->out.dtype],
                     .size = (int64_t)dtype_size(work->out.dtype)};
    Head *h = &a->head;
    *h = (Head){array_size(&in[QUERIES], -2),
                array_size(&in[KEYS], -2),
                array_size(&in[KEYS], -1),
                array_size(&in[VALUES], -1),
                .mask_is_bool = in[MASK].dtype == DT_BOOL,
                .scale = settings[SCALE].real,
                .gain = 1 / (1 - settings[DROPPED].real),
                .least_kept = (uint32_t)(settings[DROPPED].real * 0x1p32)};
    h->lead = settings[IS_CAUSAL].whole ? settings[FIRST_QUERY].whole + 1 : h->keys;
    for (int i = 0; i < work->count; i++) {
        int64_t size = (int64_t)dtype_size(in[i].dtype);
        h->in[i].row = array_size(&in[i], -2) > 1 ? array_stride(&in[i], -2) * size : 0;
        h->in[i].column = array_size(&in[i], -1) > 1 ? array_stride(&in[i], -1) * size : 0;
    }
    a->tiles = divide_up(h->queries, TILE_QUERIES);
    double scores = (double)work_item_count(work) * (double)(h->queries + 12) * (double)h->keys;
    a->workers = workers_for(scores * (double)(h->key_size + h->value_size + 16) / 16);
    a->scratch = buffer_new(c, (size_t)(a->workers * head_scratch(h) * a->size));
    return a->scratch != NULL;
}

static Head head_at(const Attention *a, int64_t item, int64_t out_width) {
    const Work *work = a->work;
    Head head = a->head;
    for (int i = 0; i < work->count; i++) head.in[i].data = work_item(work, &work->in[i], item);
    if (!work->routine.settings[IS_MASKED].whole) head.in[MASK].data = NULL;
    head.out = (Plane){work_item(work, &work->out, item), out_width * a->size, a->size};
    return head;
}

static void *scratch_of(const Attention *a, int worker) {
    return a->scratch->data + worker * head_scratch(&a->head) * a->size;
}

/* The last tiles go first, since under a causal mask they are the longest. */
static void attend(void *job, int64_t task, int worker) {
    const Attention *a = job;
    Head head = head_at(a, task / a->tiles, array_size(&a->work->out, -1));
    head.has_totals = array_size(&a->work->out, -1) > head.value_size;
    a->loops->attend(&head, (a->tiles - 1 - task % a->tiles) * TILE_QUERIES, scratch_of(a, worker));
}

bool cpu_attention(Ctx *c, const Work *work) {
    Attention a;
    bool ok = begin(c, work, &a) &&
              parallel_for(c, work_item_count(work) * a.tiles, a.workers, attend, &a);
    buffer_release(a.scratch);
    return ok;
}

static Head team_head(const Attention *a, int64_t team) {
    Head head = head_at(a, a->first_item + team / a->teams, a->head.key_size);
    head.key_sums =
        (Plane){a->sums->data + team * a->sums_size, head_padded(head.key_size) * a->size, a->size};
    head.value_sums = plane_at(head.key_sums, head.keys, 0);
    head.value_sums.row = head_padded(head.value_size) * a->size;
    return head;
}

static void attend_back(void *job, int64_t team, int worker) {
    const Attention *a = job;
    Head head = team_head(a, team);
    memset(head.key_sums.data, 0, (size_t)a->sums_size);
    for (int64_t tile = team % a->teams; tile < a->tiles; tile += a->teams)
        a->loops->attend_back(&head, tile * TILE_QUERIES, scratch_of(a, worker));
}

static void collect(void *job, int64_t item, int worker) {
    (void)worker;
    const Attention *a = job;
    Head h = team_head(a, item * a->teams);
    for (int64_t team = 1; team < a->teams; team++)
        a->loops->add(h.key_sums.data, h.key_sums.data + team * a->sums_size,
                      a->sums_size / a->size);
    Plane keys = plane_at(h.out, h.queries, 0), values = plane_at(keys, h.keys, 0);
    values.row = h.value_size * a->size;
    mover((size_t)a->size)->copy(keys, h.key_sums, h.keys, h.key_size);
    mover((size_t)a->size)->copy(values, h.value_sums, h.keys, h.value_size);
}

/* The teams depend on the shape alone, and so do the bits. Heads go in waves, to bound the sums. */
bool cpu_attention_back(Ctx *c, const Work *work) {
    enum { ENOUGH_TASKS = 4, WAVE_BYTES = 1 << 21 };
    Attention a;
    if (!begin(c, work, &a)) return false;
    const Head *h = &a.head;
    int64_t items = work_item_count(work);
    a.teams = min_i64(divide_up(ENOUGH_TASKS, items), a.tiles);
    a.sums_size = h->keys * (head_padded(h->key_size) + head_padded(h->value_size)) * a.size;
    int64_t wave = min_i64(items, round_up(divide_up(WAVE_BYTES, a.sums_size), a.workers));
    bool ok = (a.sums = buffer_new(c, (size_t)(wave * a.teams * a.sums_size))) != NULL;
    for (; ok && a.first_item < items; a.first_item += wave) {
        int64_t count = min_i64(wave, items - a.first_item);
        ok = parallel_for(c, count * a.teams, a.workers, attend_back, &a) &&
             parallel_for(c, count, a.workers, collect, &a);
    }
    buffer_release(a.sums);
    buffer_release(a.scratch);
    return ok;
}
