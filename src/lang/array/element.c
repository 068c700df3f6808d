/* element.c: shortcuts for loops that work an element at a time, where a graph node for each step
 * would cost far more than the step. Each gives what the general way gives, or declines. */
#include "lang/array/element.h"

#include <string.h>

#include "lang/array/array.h"
#include "plan/async.h"
#include "plan/engine.h"
#include "tensor/map_guard.h"
#include "tensor/mirror.h"
#include "tensor/node.h"
#include "tensor/pager.h"

/* A weak int or float, or a known i64 or f64 of rank 0, as a weak number. Else FAILURE. */
static Value plain_number(Value v) {
    if (v.kind == V_INT || v.kind == V_FLOAT) return v;
    if (!is_known_scalar(v)) return FAILURE;
    const Tensor *t = v.array;
    if (t->dtype == DT_I64) return value_int(t->value.i64);
    return t->dtype == DT_F64 ? value_float(t->value.f64) : FAILURE;
}

static double as_double(Value number) {
    return number.kind == V_INT ? (double)number.integer : number.real;
}

/* Where the element that `items` names lies in the buffer of `t`; or NULL. */
static char *locate(const Tensor *t, const Value *items, size_t count) {
    const Tensor *base = t->kind == NODE_VIEW ? t->inputs[0] : t;
    if (base->kind != NODE_DATA || count != (size_t)t->rank) return NULL;
    int64_t at = t == base ? 0 : t->region.offset;
    for (int axis = 0; axis < t->rank; axis++) {
        Value item = plain_number(items[axis]);
        int64_t size = t->dims[axis], i = item.integer;
        if (item.kind != V_INT || i < -size || i >= size) return NULL;
        if (i < 0) i += size;
        at = t == base ? at * size + i : at + i * t->region.strides[axis];
    }
    return base->buffer->data + (size_t)at * dtype_size(t->dtype);
}

static bool give(Ctx *c, DType dtype, Scalar value, Value *result) {
    Tensor *t = tensor_scalar(c, dtype, value);
    *result = t ? (Value){.kind = V_ARRAY, .array = t} : FAILURE;
    return true;
}

bool element_read(Ctx *c, Tensor *t, const Value *items, size_t count, Value *result) {
    enum { FEW = 256 }; /* computing so many costs about as much as computing one */
    if (node_is_traced(t) || t->site) return false;
    bool worth_computing = t->kind == NODE_MAP && t->size <= FEW && count == (size_t)t->rank &&
                           count && items[0].kind == V_INT;
    const Tensor *base = t->kind == NODE_VIEW ? t->inputs[0] : t;
    if ((worth_computing && !tensor_compute(c, t)) ||
        (base->kind == NODE_DATA &&
         !(map_guard_admit(c, base->buffer) && async_await(c, base->buffer) &&
           buffer_fetch(c, base->buffer)))) {
        *result = FAILURE;
        return true;
    }
    const char *element = locate(t, items, count);
    if (!element) return false;
    Scalar value = scalar_load(t->dtype, element);
    pager_note(node_base(t)->buffer, element, 1);
    return give(c, t->dtype, value, result);
}

/* Whether `v` is a number that can be stored in `dtype`, and needs no computing. */
static bool as_element(Value v, DType dtype, Scalar *element) {
    if (is_known_scalar(v)) {
        *element = v.array->value;
        return v.array->dtype == dtype;
    }
    bool suits = v.kind == V_FLOAT ? dtype_is_inexact(dtype) : v.kind == V_INT || v.kind == V_BOOL;
    if (!suits || !weak_fits(v, dtype)) return false;
    *element = weak_to_scalar(v, dtype);
    return true;
}

bool element_write(Ctx *c, Tensor *t, const Value *items, size_t count, Value v) {
    Scalar value;
    if (t->refs > 1 || node_is_traced(t) || trace_is_capturing() ||
        !as_element(v, t->dtype, &value))
        return false;
    /* A second write in a row: once the first is done, the rest can go straight in. */
    if (t->kind == NODE_UPDATE && t->inputs[1]->size == 1 && !tensor_compute(c, t)) return false;
    if (t->kind != NODE_DATA || t->buffer->refs > 1 || !t->buffer->writable || t->buffer->mirrors)
        return false;
    char *element = locate(t, items, count);
    if (element) memcpy(element, value.bytes, dtype_size(t->dtype));
    return element != NULL;
}

/* `order` has a bit for each of below, equal and above; none for a NaN. */
enum { BELOW = 1, EQUAL = 2, ABOVE = 4 };
#define ORDER(a, b) (((a) < (b)) * BELOW | ((a) == (b)) * EQUAL | ((a) > (b)) * ABOVE)

static bool compare(Ctx *c, Op op, int order, Value *result) {
    bool truth;
    switch (op) {
    case OP_less: truth = order & BELOW; break;
    case OP_less_equal: truth = order & (BELOW | EQUAL); break;
    case OP_equal: truth = order & EQUAL; break;
    case OP_not_equal: truth = !(order & EQUAL); break;
    case OP_greater_equal: truth = order & (ABOVE | EQUAL); break;
    case OP_greater: truth = order & ABOVE; break;
    default: return false;
    }
    return give(c, DT_BOOL, scalar_from_int(DT_BOOL, truth), result);
}

static bool on_doubles(Ctx *c, Op op, double a, double b, Value *result) {
    switch (op) {
    case OP_add: return give(c, DT_F64, (Scalar){.f64 = a + b}, result);
    case OP_subtract: return give(c, DT_F64, (Scalar){.f64 = a - b}, result);
    case OP_multiply: return give(c, DT_F64, (Scalar){.f64 = a * b}, result);
    case OP_divide: return give(c, DT_F64, (Scalar){.f64 = a / b}, result);
    case OP_pow: return b == 2 && give(c, DT_F64, (Scalar){.f64 = a * a}, result);
    default: return compare(c, op, ORDER(a, b), result);
    }
}

static bool on_integers(Ctx *c, Op op, int64_t a, int64_t b, Value *result) {
    uint64_t x = (uint64_t)a, y = (uint64_t)b; /* which wrap */
    switch (op) {
    case OP_add: return give(c, DT_I64, (Scalar){.u64 = x + y}, result);
    case OP_subtract: return give(c, DT_I64, (Scalar){.u64 = x - y}, result);
    case OP_multiply: return give(c, DT_I64, (Scalar){.u64 = x * y}, result);
    case OP_floor_divide: return a >= 0 && b > 0 && give(c, DT_I64, (Scalar){.u64 = x / y}, result);
    case OP_mod: return a >= 0 && b > 0 && give(c, DT_I64, (Scalar){.u64 = x % y}, result);
    default: return compare(c, op, ORDER(a, b), result);
    }
}

bool element_operate(Ctx *c, Op op, Value a, Value b, Value *result) {
    a = plain_number(a), b = plain_number(b);
    if (!value_ok(a) || !value_ok(b)) return false;
    return a.kind == V_INT && b.kind == V_INT
               ? on_integers(c, op, a.integer, b.integer, result)
               : on_doubles(c, op, as_double(a), as_double(b), result);
}
