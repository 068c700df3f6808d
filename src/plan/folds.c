/* folds.c: reductions of more than can be had at once. One pass serves all the pending reductions
 * that read the same files. Where a box ends within a row the device carries the fold on, so the
 * result has the bits of a single run. */
#include "base/memory.h"
#include "plan/explain.h"
#include "plan/large.h"
#include "plan/run.h"

typedef struct Folding {
    Pass pass; /* the user of each operand is its reduction */
    Buffer *results[MAX_PASS_OPERANDS];
    Carry carries[MAX_PASS_OPERANDS];
    const struct Folding *outer;
} Folding;

static const Folding *innermost; /* of those that are running: a large part has passes of its own */

static bool is_under_way(const Tensor *fold) {
    for (const Folding *f = innermost; f; f = f->outer)
        for (int i = 0; i < f->pass.count; i++)
            if (f->pass.operands[i].user == fold) return true;
    return false;
}

static int64_t row_length(const Tensor *fold) { return fold->inputs[0]->size / fold->size; }

static double folding_bytes(const Pass *pass, const Shape *shape) {
    double bytes = 0;
    for (const Operand *operand = pass->operands; operand < pass->operands + pass->count;
         operand++) {
        const Tensor *fold = operand->user;
        Box box = operand_box(operand, &(Box){*shape, {0}});
        int64_t length = size_of_axes(&box.shape, fold->axes);
        double rows = (double)size_of_axes(&box.shape, ~fold->axes);
        bytes += rows * (double)dtype_size(fold->dtype) + fold_scratch(rows, length);
        if (length < row_length(fold))
            bytes += rows * 2 * (FOLD_LANES + 1) * (double)dtype_size(fold->dtype);
    }
    return bytes;
}

/* Folds the part of an operand that lies in `box`, and writes the results if its rows end there. */
static bool fold_part(Ctx *c, const Tensor *fold, const Shape *whole, Box box, Tensor *part,
                      Carry *carry, Buffer *out) {
    int64_t length = size_of_axes(&box.shape, fold->axes);
    carry->done = 0;
    for (int i = 0; i < whole->rank; i++) {
        if (!has_axis(fold->axes, i)) continue;
        carry->done = carry->done * whole->dims[i] + box.start[i];
        box.start[i] = 0;
        box.shape.dims[i] = 1;
    }
    carry->last = carry->done + length == size_of_axes(whole, fold->axes);
    Shape shape = tensor_shape(fold);
    Layout region = box_region(&box, &shape);
    Tensor *results = part_make(c, fold, &box, &part, 1);
    bool is_carried = carry->done || !carry->last;
    bool ok = results && (!is_carried || carry_fold(c, results, carry)) &&
              (!carry->last || write_region(c, results, out, &region));
    tensor_release(results);
    if (carry->last) {
        buffer_release(carry->state);
        carry->state = NULL;
    }
    return ok;
}

static bool fold_parts(Ctx *c, Pass *pass, const Box *box, Tensor *const *parts) {
    Folding *f = (Folding *)pass;
    for (int i = 0; i < pass->count; i++) {
        const Operand *operand = &pass->operands[i];
        Shape whole = tensor_shape(operand->t);
        if (!fold_part(c, operand->user, &whole, operand_box(operand, box), parts[i],
                       &f->carries[i], f->results[i]))
            return false;
    }
    return true;
}

/* Whether `other` is a small reduction that might go down the same rows as `fold`. */
static bool is_sibling(const Tensor *other, const Tensor *fold) {
    return other != fold && other->kind == NODE_REDUCE &&
           other->inputs[0]->dims[0] == fold->inputs[0]->dims[0] &&
           !mem_exceeds_share(node_bytes(other), 2 * MAX_PASS_OPERANDS) && may_be_heavy(other) &&
           !is_under_way(other);
}

Tensor *fold_to_share(Tensor *t) {
    Tensor *fold = plan_fold_under(t);
    if (!fold || mem_exceeds_share(node_bytes(fold), 2 * MAX_PASS_OPERANDS)) return NULL;
    for (Tensor *other = NULL; (other = node_next_summary(other));)
        if (is_sibling(other, fold)) return fold;
    return NULL;
}

/* Boxes of whole rows suit any reduction. Others suit only those of the same axes. */
static bool invite(Ctx *c, Pass *pass, Tensor *other) {
    const Tensor *fold = pass->operands[0].user;
    Shape shape = tensor_shape(other->inputs[0]);
    bool is_alike = other->axes == fold->axes && shape_equal(&shape, &pass->shape);
    bool by_rows = pass_cut_axes(pass, &pass->step) <= 1 &&
                   (!has_axis(other->axes, 0) || row_length(other) > FOLD_LANES);
    if (!is_alike && !by_rows) return true;
    Operand *operand = pass_add(pass, other->inputs[0], other);
    for (int i = 1; !is_alike && i < shape.rank; i++) operand->axes[i] = UNCUT;
    return pass_admit_last(c, pass);
}

static PassOutcome run_folding(Ctx *c, Folding *f) {
    Pass *pass = &f->pass;
    const Tensor *fold = pass->operands[0].user;
    for (Tensor *other = NULL;
         pass->count < MAX_PASS_OPERANDS && (other = node_next_summary(other));)
        if (is_sibling(other, fold) && !invite(c, pass, other)) return PASS_FAILED;

    for (int i = 0; i < pass->count; i++) {
        Tensor *user =
            tensor_retain(pass->operands[i].user); /* one may be all that holds another */
        if (!failed(c)) f->results[i] = c->engine->device->allocate(c, node_bytes(user));
    }
    f->outer = innermost;
    innermost = f;
    PassOutcome outcome = failed(c) ? PASS_FAILED : pass_run(c, pass);
    innermost = f->outer;
    for (int i = 0; i < pass->count; i++) {
        Tensor *user = pass->operands[i].user;
        if (outcome == PASS_READY) {
            if (c->engine->explain) explain_result(c->engine->explain, user, false);
            node_become_data(user, buffer_retain(f->results[i]));
        }
        buffer_release(f->results[i]);
        buffer_release(f->carries[i].state);
        tensor_release(user);
    }
    return outcome;
}

PassOutcome fold_in_parts(Ctx *c, Tensor *t) {
    Folding f = {.pass = {.shape = tensor_shape(t->inputs[0]),
                          .ordered = t->axes,
                          .inner = t->axes,
                          .whole = row_length(t) > FOLD_LANES ? 0 : t->axes,
                          .overhead = folding_bytes,
                          .take = fold_parts}};
    pass_add(&f.pass, t->inputs[0], t);
    PassOutcome outcome = pass_plan(c, &f.pass);
    if (outcome == PASS_READY) outcome = run_folding(c, &f);
    pass_free(&f.pass);
    return outcome;
}
