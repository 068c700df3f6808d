/* operator.h: the operators, on values of every kind. */
#pragma once

#include "lang/code.h"

Value operate(Interp *interp, Operator op, Value a, Value b);
Value operate_unary(Interp *interp, Operator op, Value a);

/* Compares two values as wholes, as == does tuples. False after an error. */
bool wholly_equal(Ctx *c, Value a, Value b, bool *equal);

/* For `a += b` and its kin. An array keeps its dtype and shape. One of rank 0 is a number, and
 * like NumPy's scalars it is simply replaced. */
Value operate_keeping_type(Interp *interp, Operator op, Value a, Value b);

/* Whether `and`, `or` and `not` apply to its parts, rather than test it as a whole. */
static inline bool is_elementwise_in_logic(Value v) {
    return v.kind == V_RECORD || (v.kind == V_ARRAY && v.array->rank);
}
