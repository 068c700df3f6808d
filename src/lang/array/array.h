/* array.h: what the files that implement lang/arrays.h share.
 * Only primitives are written here. Most are private, and scripts/lib gives them their public
 * names, defaults and help. */
#pragma once

#include "lang/arrays.h"
#include "lang/builtin.h"

extern const Builtin argument_builtins[], elementwise_builtins[], fold_builtins[], index_builtins[],
    join_builtins[], make_builtins[], random_builtins[], routine_builtins[], statistics_builtins[],
    type_builtins[], view_builtins[];

/* Whether value_to_tensor might accept `v`. */
static inline bool value_is_array_like(Value v) { return value_is_numeric(v) || v.kind == V_TUPLE; }

/* Whether the weak number `v` is anything but an integer outside the range of `dtype`. */
bool weak_fits(Value v, DType dtype);

/* The dtype of a weak number that meets no array. */
DType weak_dtype(Value v);

/* As a cast converts it: integers wrap. */
Scalar weak_to_scalar(Value v, DType dtype);

/* `v` in `dtype`, to be stored or combined: a weak number that would not survive is an error. */
Tensor *value_to_tensor_of(Ctx *c, Value v, DType dtype);

/* The items, which must have one shape, along a new first axis. */
Tensor *stack_values(Ctx *c, const Value *items, size_t count);

/* op(t, number), with the weak `number` in the dtype of `t`, where it wraps. Takes `t`. */
Tensor *with_number(Ctx *c, Op op, Tensor *t, Value number);

/* Of t[i]. */
Shape row_shape(const Tensor *t);

/* Ends a built-in of one array: releases `operand`, and takes `result`. */
static inline Value finish(Ctx *c, Tensor *operand, Tensor *result) {
    tensor_release(operand);
    return value_array(c, result);
}
