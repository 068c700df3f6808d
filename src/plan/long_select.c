/* long_select.c: a hunt for each rank of each line, and a pass for each of their readings. */
#include "base/memory.h"
#include "device/cpu/hunt.h"
#include "plan/long_lines.h"
#include "plan/run.h"

typedef struct {
    Pass pass;
    Tensor *t;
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

static bool start_hunts(Ctx *c, Hunting *h) {
    enum { FEWEST_BITS = 4, MOST_BYTES = 1 << 25 };
    const Tensor *t = h->t;
    int64_t n = line_length(t->inputs[0]), room = (int64_t)mem_piece(MOST_BYTES) / t->size;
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
    PassOutcome outcome = plan_lines(c, &h->pass, h->t, false);
    for (int64_t i = 0; i < h->t->size; i += each) hunts_begin(h->hunts + i, each);
    if (outcome == PASS_READY) outcome = pass_run(c, &h->pass);
    for (int64_t i = 0; outcome == PASS_READY && i < h->t->size; i += each)
        hunts_end(h->hunts + i, each);
    pass_free(&h->pass);
    return outcome;
}

PassOutcome select_in_passes(Ctx *c, Tensor *t) {
    Hunting h = {.t = t, .coding = coding_of(t->dtype, ASCENDING, false)};
    Buffer *result = start_hunts(c, &h) ? buffer_new(c, node_bytes(t)) : NULL;
    PassOutcome outcome = result ? PASS_READY : PASS_FAILED;
    for (int64_t i = 0; outcome != PASS_FAILED && i < t->size; i++) {
        while (outcome != PASS_FAILED && !hunt_is_over(&h.hunts[i])) outcome = read_once(c, &h);
        set_element(&h.coding, result->data, i, h.hunts[i].range.low);
    }
    finish_lines(c, t, outcome, result);
    buffer_release(result);
    buffer_release(h.slots);
    mem_free(h.hunts);
    return outcome;
}
