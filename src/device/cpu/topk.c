/* topk.c: one reading of a line keeps the places that may yet be among its first k. Whenever
 * they fill their room the best k stay, and the worst of those is the key to beat from then on.
 * Threads take segments of a long line. Where k is much of the line, all of it is sorted. */
#include "base/threads.h"
#include "device/cpu/argsort.h"
#include "device/cpu/routines.h"

enum { PIECE = 1 << 10, SLACK = 32, SEGMENT = 1 << 18 };

typedef struct {
    Lines lines;
    int64_t k, *out;
    Desks desks;
    int64_t segment, segments; /* the last takes what is left over, too */
    int64_t *finalists;        /* k places from each segment, if there are several */
} Contest;

static void write_winners(const Contest *t, int64_t line, const int64_t *places) {
    Line source = line_at(&t->lines, line);
    int64_t *out = t->out + line * 2 * t->k;
    for (int64_t i = 0; i < t->k; i++) {
        out[i] = line_bits(&t->lines, source, places[i]);
        out[t->k + i] = places[i];
    }
}

/* In the order of their places. */
typedef struct {
    int64_t *keys, *places, *spare, count;
} Field;

static int64_t field_room(int64_t k) { return 2 * k + SLACK + PIECE; }

/* The kth least of `count` keys, which are copied to `spare` and left as they are. */
static int64_t kth_least(const OrderLoops *order, const void *keys, int64_t count, int64_t k,
                         void *spare) {
    int64_t rank = k - 1;
    memcpy(spare, keys, (size_t)(count * order->key_size));
    order->sort(spare, 1, count, (Wanted){&rank, 1, 0});
    return signed_item(spare, rank, order->key_size);
}

/* Keeps the best k, and gives the worst key among those. */
static int64_t thin_out(Field *f, int64_t k) {
    int64_t worst = kth_least(order_loops(sizeof *f->keys), f->keys, f->count, k, f->spare);
    int64_t ties = 0, kept = 0;
    for (int64_t i = 0; i < k; i++) ties += f->spare[i] == worst;
    for (int64_t i = 0; kept < k; i++) {
        int64_t key = f->keys[i];
        f->keys[kept] = key;
        f->places[kept] = f->places[i];
        ties -= key == worst;
        kept += (key < worst) | ((key == worst) & (ties >= 0));
    }
    f->count = k;
    return worst;
}

static void run_heat(const Contest *t, Field *f, int64_t line, int64_t first, int64_t end) {
    const OrderLoops *order = t->lines.loops;
    _Alignas(64) int64_t keys[PIECE], stage[PIECE / 4];
    int32_t passed[PIECE];
    int64_t greatest = order->key_size == 4 ? INT32_MAX : INT64_MAX;
    KeyRange hopeful = {~greatest, greatest};
    bool is_crowded = true; /* as at the start, and all along a line that keeps getting better */
    for (int64_t at = first; at < end; at += PIECE) {
        int piece = (int)min_i64(PIECE, end - at);
        lines_read(&t->lines, (Tile){line, at, 1, piece, 0}, keys, (char *)stage);
        KeyRange best = hopeful;
        if (is_crowded && piece > 4 * t->k)
            best.high = min_i64(best.high, kth_least(order, keys, piece, t->k, f->spare));
        int count = order->sift(passed, keys, piece, best);
        is_crowded = count > 4 * t->k + SLACK || (at > first && best.high < hopeful.high);
        for (int i = 0; i < count; i++, f->count++) {
            f->keys[f->count] = signed_item(keys, passed[i], order->key_size);
            f->places[f->count] = at + passed[i];
        }
        if (f->count < 2 * t->k + SLACK) continue;
        int64_t worst = thin_out(f, t->k);
        if (worst == hopeful.low) return;
        hopeful.high = worst - 1;
    }
    if (f->count > t->k) thin_out(f, t->k);
}

static void heat_task(void *job, int64_t task, int worker) {
    const Contest *t = job;
    int64_t line = task % t->lines.count, segment = task / t->lines.count;
    int64_t *desk = (int64_t *)desk_of(&t->desks, worker), room = field_room(t->k);
    int64_t first = segment * t->segment;
    Field f = {desk, desk + room, desk + 2 * room, 0};
    run_heat(t, &f, line, first, segment + 1 < t->segments ? first + t->segment : t->lines.n);
    if (t->finalists) {
        memcpy(t->finalists + (line * t->segments + segment) * t->k, f.places,
               (size_t)t->k * sizeof *f.places);
        return;
    }
    argsort_places(&t->lines, line_at(&t->lines, line), f.places, t->k);
    write_winners(t, line, f.places);
}

static void final_task(void *job, int64_t line, int worker) {
    (void)worker;
    const Contest *t = job;
    int64_t count = t->segments * t->k, *places = t->finalists + line * count;
    argsort_places(&t->lines, line_at(&t->lines, line), places, count);
    write_winners(t, line, places);
}

static bool run_heats(Ctx *c, Contest *t) {
    const Lines *lines = &t->lines;
    t->segment = max_i64(SEGMENT, 256 * t->k);
    t->segments = max_i64(1, lines->n / t->segment);
    int64_t tasks = lines->count * t->segments;
    int workers = (int)min_i64(tasks, workers_for((double)lines->count * (double)lines->n));
    Buffer *finalists = NULL;
    if (t->segments > 1) {
        if (!(finalists = buffer_new(c, (size_t)(tasks * t->k) * sizeof(int64_t)))) return false;
        t->finalists = (int64_t *)finalists->data;
    }
    bool ok = desks_open(c, &t->desks, workers, 3 * field_room(t->k) * (int64_t)sizeof(int64_t)) &&
              parallel_for(c, tasks, t->desks.workers, heat_task, t) &&
              (!finalists || parallel_for(c, lines->count, workers, final_task, t));
    buffer_release(t->desks.buffer);
    buffer_release(finalists);
    return ok;
}

static void sorting_task(void *job, int64_t task, int worker) {
    const Contest *t = job;
    Tile tile = lines_of_task(&t->lines, task);
    int64_t *places = (int64_t *)desk_of(&t->desks, worker), n = t->lines.n;
    argsort_tile(&t->lines, tile, places, (char *)(places + tile.rows * n));
    for (int64_t i = 0; i < tile.rows; i++) write_winners(t, tile.row + i, places + i * n);
}

static bool sort_long_lines(Ctx *c, const Contest *t) {
    Buffer *places = buffer_new(c, (size_t)t->lines.n * sizeof(int64_t));
    bool ok = places != NULL;
    for (int64_t line = 0; ok && line < t->lines.count; line++)
        if ((ok = argsort_long_line(c, &t->lines, line, (int64_t *)places->data)))
            write_winners(t, line, (int64_t *)places->data);
    buffer_release(places);
    return ok;
}

bool cpu_topk(Ctx *c, const Work *work) {
    Contest t = {lines_of(&work->in[0], (Sense)work->routine.settings[0].whole, true),
                 array_size(&work->out, -1), .out = (int64_t *)array_start(&work->out)};
    if (t.lines.n > 8 * t.k + SLACK) return run_heats(c, &t);
    if (t.lines.n > LONG_LINE) return sort_long_lines(c, &t);
    return lines_deal(c, &t.lines, &t.desks, sizeof(int64_t) + ARGSORT_STAGE, sorting_task, &t);
}
