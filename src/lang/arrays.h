/* arrays.h: what the evaluator asks of arrays.
 * The evaluator deals with records, tuples, strings and arithmetic on weak numbers alone, and
 * hands the rest to these. They refuse, with a message that names its type, any value that makes
 * no sense for them. Arguments are borrowed and results are owned. */
#pragma once

#include "lang/value.h"

/* Of a value that is numeric. */
static inline Shape numeric_shape(Value v) {
    if (v.kind == V_RANGE) return (Shape){1, {v.range->count}};
    return v.kind == V_ARRAY ? tensor_shape(v.array) : (Shape){0};
}

/* `[]` has yet to get its type, from the first thing that is appended. */
static inline bool tensor_is_empty_list(const Tensor *t) {
    return t->rank == 1 && !t->size && t->dtype == dtype_default(KIND_FLOAT);
}

/* An array as it is; a weak number in its default dtype; a range; a tuple, stacked. */
Tensor *value_to_tensor(Ctx *c, Value v);

/* Operators. Each operand is numeric, or an array meets a tuple, which is stacked. Only those of a
 * product may all be weak. */
Value array_operator(Ctx *c, Op op, const Value *operands);
Value array_matmul(Ctx *c, Value a, Value b);

/* For `a += b` and its kin, once `result = a + b` is made: `result` in the dtype of `target`.
 * Refuses a change of shape or a cast that NumPy's same_kind rule forbids. */
Value array_keep_type(Ctx *c, const Tensor *target, Value result, const char *symbol);

/* `[a, b, c]`: an array if the items are numbers or like-shaped arrays, else a tuple. */
Value array_from_list(Ctx *c, const Value *items, size_t count);

/* `t[items]`. Any value may be an item; V_SLICE and V_ELLIPSIS occur only here. A lone tuple has
 * been spread already: `t[(1, 2)]` arrives as two items. */
Value array_index(Ctx *c, Tensor *t, const Value *items, size_t count);

/* What `t` becomes after `t[items] = v`. The evaluator then drops `t`, so that the engine can
 * work in place: hold no other reference to it, and compute nothing that depends on the result
 * (the evaluator settles it once `t` is gone). */
Tensor *array_assign(Ctx *c, Tensor *t, const Value *items, size_t count, Value v);

/* shape, dtype, ndim, size, device, T, mT, real or imag, of an array, a weak number or a range.
 * Sizes are weak integers. */
bool array_has_property(const char *name);
Value array_property(Ctx *c, Value v, const char *name);

/* t[i], for a position that is in range. */
Value array_row(Ctx *c, Tensor *t, int64_t i);

/* `t` with one more row. `[]` takes the type of `v`. */
Value array_append(Ctx *c, Tensor *t, Value v);

/* `f32(v)` */
Value array_cast(Ctx *c, Value v, DType dtype);
