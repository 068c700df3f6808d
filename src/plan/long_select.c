/* long_select.c: a hunt for each rank of each line, and a pass for each of their readings. */
#include "plan/long_select.h"

#include "base/memory.h"
#include "plan/long_lines.h"
#include "plan/run.h"

typedef struct {
    Pass pass;
    Tensor *t;
    Tensor *reading; /* `t`, or its like for one stretch of the lines; NULL if there is none */
    HuntPool *pool;
    Coding coding;
    Hunt *hunts; /* one for each element of `t` */
    Buffer *slots;
} Hunting;

static bool take_part(Ctx *c, Pass *pass, const Box *box, Tensor *const *parts) {
    const Hunting *h = (Hunting *)pass;
    Array array;
    if (!as_host_array(c, parts[0], &array)) return false;
    if (!array_is_aligned(&array) &&
        !(make_dense(c, parts[0]) && as_host_array(c, parts[0], &array)))
        return false;
    Lines lines = lines_of(&array, ASCENDING, false);
    Layout places = box_lines(pass, box);
    int64_t each = line_length(h->t);
    for (int64_t first = 0; first < lines.n; first += HUNT_STRETCH) {
        for (int64_t i = 0; i < lines.count; i++) {
            Hunt *hunts = h->hunts + layout_locate(&places, i) * each;
            Tile stretch = {i, first, 1, (int)min_i64(HUNT_STRETCH, lines.n - first), 0};
            unsigned saw = hunts_show(hunts, each, &lines, stretch);
            for (int64_t j = 0; saw & SAW_NAN && h->t->routine->settings[0].whole && j < each; j++)
                hunts[j] = (Hunt){.range = {h->coding.nan_key, h->coding.nan_key}};
        }
    }
    note_read(parts, 1);
    return true;
}

static bool start_hunts(Ctx *c, Hunting *h, size_t bytes) {
    enum { FEWEST_BITS = 4 };
    const Tensor *t = h->t;
    int64_t n = line_length(t->inputs[0]), room = (int64_t)bytes / t->size;
    int bits = FEWEST_BITS;
    while ((int64_t)sizeof(int64_t) << (bits + 1) <= room && n >> bits) bits++;
    Shape shape = tensor_shape(t);
    Tensor *each_rank = tensor_broadcast(c, t->inputs[1], &shape);
    const int64_t *ranks = tensor_elements(c, each_rank);
    bool ok = ranks && (h->hunts = mem_zeroed(c, (size_t)t->size, sizeof(Hunt))) &&
              (h->slots = buffer_new(c, (size_t)t->size * sizeof(int64_t) << bits));
    int64_t least = coding_sign(&h->coding);
    for (int64_t i = 0; ok && i < t->size; i++)
        h->hunts[i] = (Hunt){{least, ~least},
                             n,
                             ranks[i],
                             (int64_t *)h->slots->data + (i << bits),
                             .slot_bits = bits};
    tensor_release(each_rank);
    return ok;
}

static PassOutcome read_once(Ctx *c, Hunting *h) {
    int64_t each = line_length(h->t);
    h->pass = (Pass){.take = take_part};
    PassOutcome outcome = h->reading ? plan_lines(c, &h->pass, h->reading, false) : PASS_READY;
    for (int64_t i = 0; i < h->t->size; i += each) hunts_begin(h->hunts + i, each);
    if (outcome == PASS_READY && h->reading) outcome = pass_run(c, &h->pass);
    if (outcome == PASS_READY && h->pool && !h->pool(c, h->hunts, h->t->size, h->slots))
        outcome = PASS_FAILED;
    for (int64_t i = 0; outcome == PASS_READY && i < h->t->size; i += each)
        hunts_end(h->hunts + i, each);
    pass_free(&h->pass);
    return outcome;
}

static Buffer *hunt_down(Ctx *c, Hunting *h, size_t room) {
    const Tensor *t = h->t;
    h->coding = coding_of(t->dtype, ASCENDING, false);
    Buffer *result = start_hunts(c, h, room) ? buffer_new(c, node_bytes(t)) : NULL;
    bool ok = result != NULL;
    for (int64_t i = 0; ok && i < t->size; i++) {
        while (ok && !hunt_is_over(&h->hunts[i])) ok = read_once(c, h) != PASS_FAILED;
        set_element(&h->coding, result->data, i, h->hunts[i].range.low);
    }
    if (!ok) buffer_release(result);
    buffer_release(h->slots);
    mem_free(h->hunts);
    return ok ? result : NULL;
}

PassOutcome select_in_passes(Ctx *c, Tensor *t) {
    enum { MOST_BYTES = 1 << 25 };
    Buffer *result = hunt_down(c, &(Hunting){.t = t, .reading = t}, mem_piece(MOST_BYTES));
    PassOutcome outcome = result ? PASS_READY : PASS_FAILED;
    finish_lines(c, t, outcome, result);
    buffer_release(result);
    return outcome;
}

Buffer *select_jointly(Ctx *c, Tensor *t, Tensor *stretch, size_t room, HuntPool *pool) {
    Shape shape = tensor_shape(t);
    Hunting h = {.t = t, .pool = pool};
    if (stretch) h.reading = node_new_routine(c, t->routine, t->dtype, &shape, &stretch, 1);
    Buffer *result = failed(c) ? NULL : hunt_down(c, &h, room);
    tensor_release(h.reading);
    return result;
}
