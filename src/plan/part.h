/* part.h: for each kind of node, how a box of its elements is made from boxes of its inputs.
 * A part has the very bits that the whole would have there, products aside. */
#pragma once

#include "tensor/node.h"

typedef struct {
    Shape shape;
    int64_t start[MAX_RANK];
} Box;

static inline Box box_whole(const Tensor *t) { return (Box){tensor_shape(t), {0}}; }

static inline bool box_spans(const Box *box, const Tensor *t, int axis) {
    return box->shape.dims[axis] == t->dims[axis];
}

/* The elements of `whole` that are in the box. */
Layout box_layout(const Box *box, const Layout *whole);

/* Where they lie in a dense array of this shape. */
Layout box_region(const Box *box, const Shape *shape);

/* Whether the box can be made without the rest of `t`, which is pending. */
bool part_can_be_made(const Tensor *t, const Box *box);

/* Whether a gather or a scatter starts its indices with the numbers of all the rows in order, as
 * x[arange(n), labels] does. Some rows of the result then need only the same rows of the rest. */
bool part_indexes_by_rows(const Tensor *t);

/* Calls `visit` for each input that the part needs, in order, until it returns false. An input is
 * `repeated` if other parts of `t` would need the same box of it. */
typedef bool PartVisit(void *state, int input, const Box *box, bool repeated);
bool part_visit_inputs(const Tensor *t, const Box *box, PartVisit *visit, void *state);

/* The part, given a tensor for each box that was visited. */
Tensor *part_make(Ctx *c, const Tensor *t, const Box *box, Tensor *const *inputs, int count);
