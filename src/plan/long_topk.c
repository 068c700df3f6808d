/* long_topk.c: the first k of each part of a line are merged into those of the parts before. */
#include "plan/long_lines.h"
#include "plan/run.h"
#include "tensor/order.h"

typedef struct {
    Pass pass;
    const Tensor *t;
    Buffer *result;
} Leaders;

/* From the back, so that it works in place. Each list has its bits, and then its places. */
static void merge(const Coding *coding, int64_t *old, int64_t k, int64_t seen, const int64_t *new,
                  int64_t count) {
    for (int64_t i = min_i64(seen, k), j = count; j;) {
        bool is_old = i && key_of_bits(coding, old[i - 1]) > key_of_bits(coding, new[j - 1]);
        *(is_old ? &i : &j) -= 1;
        if (i + j >= k) continue;
        old[i + j] = is_old ? old[i] : new[j];
        old[k + i + j] = is_old ? old[k + i] : seen + new[count + j];
    }
}

void topk_merge(const Tensor *t, Buffer *result, int64_t line, int64_t start, const int64_t *found,
                int64_t count) {
    Coding coding = coding_of(t->inputs[0]->dtype, (Sense)t->routine->settings[0].whole, true);
    int64_t k = line_length(t);
    merge(&coding, (int64_t *)result->data + line * 2 * k, k, start, found, count);
}

Tensor *topk_of_stretch(Ctx *c, const Tensor *t, Tensor *stretch) {
    Shape shape = tensor_shape(stretch);
    shape.dims[shape.rank - 1] = 2;
    shape.dims[shape.rank++] = min_i64(line_length(t), line_length(stretch));
    return node_new_routine(c, t->routine, DT_I64, &shape, &stretch, 1);
}

static bool take_part(Ctx *c, Pass *pass, const Box *box, Tensor *const *parts) {
    const Leaders *l = (Leaders *)pass;
    Tensor *best = topk_of_stretch(c, l->t, parts[0]);
    const int64_t *found = tensor_elements(c, best);
    int64_t count = found ? line_length(best) : 0, start = box->start[box->shape.rank - 1];
    Layout lines = box_lines(pass, box);
    for (int64_t i = 0; found && i < best->size / (2 * count); i++)
        topk_merge(l->t, l->result, layout_locate(&lines, i), start, found + i * 2 * count, count);
    tensor_release(best);
    return found != NULL;
}

PassOutcome topk_in_parts(Ctx *c, Tensor *t) {
    Leaders l = {.pass.take = take_part, .t = t};
    PassOutcome outcome = plan_lines(c, &l.pass, t, true);
    if (outcome == PASS_READY)
        outcome = (l.result = buffer_new(c, node_bytes(t))) ? pass_run(c, &l.pass) : PASS_FAILED;
    pass_free(&l.pass);
    finish_lines(c, t, outcome, l.result);
    buffer_release(l.result);
    return outcome;
}
