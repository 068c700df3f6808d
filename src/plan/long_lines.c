#include "plan/long_lines.h"

#include <stdlib.h>

#include "plan/explain.h"
#include "plan/run.h"

typedef PassOutcome Method(Ctx *c, Tensor *t);

static Method *method_of(const Tensor *t) {
    static Method *const methods[ROUTINE_COUNT] = {[ROUTINE_sort] = sort_in_runs,
                                                   [ROUTINE_argsort] = sort_in_runs,
                                                   [ROUTINE_partition] = sort_in_runs,
                                                   [ROUTINE_select] = select_in_passes,
                                                   [ROUTINE_topk] = topk_in_parts};
    if (t->kind != NODE_ROUTINE || !t->size) return NULL;
    Method *method = methods[t->routine->id];
    return method == sort_in_runs || can_keep(t) ? method : NULL;
}

int64_t order_working_bytes(const Tensor *t) {
    int64_t size = (int64_t)dtype_size(t->inputs[0]->dtype);
    return size + (t->routine->id == ROUTINE_argsort ? 4 * 8 : 2 * max_i64(size, 4));
}

/* As the columns of a matrix are: to read one is to read them all. */
static bool are_interleaved(Tensor *lines) {
    if (lines->kind != NODE_VIEW || lines->size == line_length(lines)) return false;
    Layout layout = node_layout(lines);
    return llabs(layout.strides[lines->rank - 1]) > 1;
}

bool order_condenses(const Tensor *t) {
    enum { FAR = 256 };
    return method_of(t) != sort_in_runs && line_length(t->inputs[0]) > FAR * line_length(t);
}

bool has_long_lines(const Tensor *t) {
    if (!method_of(t)) return false;
    Tensor *lines = t->inputs[0];
    return !fits_at_once((double)line_length(lines) * (double)order_working_bytes(t)) ||
           (order_condenses(t) && are_interleaved(lines) &&
            !fits_at_once((double)node_bytes(lines)));
}

bool prefers_own_pass(const Tensor *t) {
    enum { LONG = 1 << 18 };
    return method_of(t) == topk_in_parts && order_condenses(t) &&
           (line_length(t->inputs[0]) > LONG || are_interleaved(t->inputs[0]));
}

PassOutcome order_in_parts(Ctx *c, Tensor *t) { return method_of(t)(c, t); }

PassOutcome plan_lines(Ctx *c, Pass *pass, Tensor *t, bool is_last) {
    pass->shape = tensor_shape(t->inputs[0]);
    pass->ordered |= 1U << (pass->shape.rank - 1);
    pass->stores_parts = true;
    pass_add(pass, t->inputs[0], is_last ? t : NULL);
    return pass_plan(c, pass);
}

Layout box_lines(const Pass *pass, const Box *box) {
    Shape batch = pass->shape;
    Box lines = *box;
    lines.shape.rank = --batch.rank;
    return box_region(&lines, &batch);
}

void finish_lines(Ctx *c, Tensor *t, PassOutcome outcome, Buffer *result) {
    if (outcome != PASS_READY) return;
    if (c->engine->explain) explain_result(c->engine->explain, t, buffer_is_mapped(result));
    node_become_data(t, buffer_retain(result));
}
