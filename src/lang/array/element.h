/* element.h: reading, writing and arithmetic on single elements that are already computed.
 * Each gives false if the case is not one for it: the caller then goes the general way, which
 * also words any error in the operands. */
#pragma once

#include "lang/value.h"
#include "tensor/trace.h"

static inline bool is_known_scalar(Value v) {
    return v.kind == V_ARRAY && v.array->rank == 0 && node_is_fixed(v.array);
}

/* t[items] */
bool element_read(Ctx *c, Tensor *t, const Value *items, size_t count, Value *result);

/* t[items] = v, in place, if the caller's reference is the only way to see `t`. This may compute
 * `t`, so after false, check failed(c). */
bool element_write(Ctx *c, Tensor *t, const Value *items, size_t count, Value v);

/* op(a, b), where one at least is an array. */
bool element_operate(Ctx *c, Op op, Value a, Value b, Value *result);
