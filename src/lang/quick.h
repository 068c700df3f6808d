/* quick.h: the operators on unboxed numbers, for the machine's loop.
 * Each stores its result, or gives false where the general form in operator.h is needed. */
#pragma once

#include "base/inline.h"
#include "lang/code.h"

ALWAYS_INLINE bool set_integer(Value *v, ValueKind kind, int64_t i) {
    v->kind = kind;
    v->integer = i;
    return true;
}

ALWAYS_INLINE bool set_float(Value *v, double x) {
    v->kind = V_FLOAT;
    v->real = x;
    return true;
}

ALWAYS_INLINE bool on_integers(Operator op, int64_t a, int64_t b, Value *out) {
    int64_t r;
    if (op == OPR_ADD) return !__builtin_add_overflow(a, b, &r) && set_integer(out, V_INT, r);
    if (op == OPR_LESS) return set_integer(out, V_BOOL, a < b);
    switch (op) {
    case OPR_SUBTRACT: return !__builtin_sub_overflow(a, b, &r) && set_integer(out, V_INT, r);
    case OPR_MULTIPLY: return !__builtin_mul_overflow(a, b, &r) && set_integer(out, V_INT, r);
    case OPR_DIVIDE: return set_float(out, (double)a / (double)b);
    case OPR_FLOOR_DIVIDE: return b > 0 && set_integer(out, V_INT, a / b - (a % b < 0));
    case OPR_MOD: return b > 0 && set_integer(out, V_INT, a % b + (a % b < 0 ? b : 0));
    case OPR_POWER:
        return b == 2 && !__builtin_mul_overflow(a, a, &r) && set_integer(out, V_INT, r);
    case OPR_BIT_AND: return set_integer(out, V_INT, a & b);
    case OPR_BIT_OR: return set_integer(out, V_INT, a | b);
    case OPR_BIT_XOR: return set_integer(out, V_INT, a ^ b);
    case OPR_SHIFT_LEFT:
        return b >= 0 && b < 63 && !__builtin_mul_overflow(a, (int64_t)1 << b, &r) &&
               set_integer(out, V_INT, r);
    case OPR_SHIFT_RIGHT: return b >= 0 && b < 64 && set_integer(out, V_INT, a >> b);
    case OPR_EQUAL: return set_integer(out, V_BOOL, a == b);
    case OPR_NOT_EQUAL: return set_integer(out, V_BOOL, a != b);
    case OPR_LESS_EQUAL: return set_integer(out, V_BOOL, a <= b);
    case OPR_GREATER: return set_integer(out, V_BOOL, a > b);
    case OPR_GREATER_EQUAL: return set_integer(out, V_BOOL, a >= b);
    default: return false;
    }
}

ALWAYS_INLINE bool on_floats(Operator op, double a, double b, Value *out) {
    switch (op) {
    case OPR_ADD: return set_float(out, a + b);
    case OPR_SUBTRACT: return set_float(out, a - b);
    case OPR_MULTIPLY: return set_float(out, a * b);
    case OPR_DIVIDE: return set_float(out, a / b);
    case OPR_POWER: return b == 2 && set_float(out, a * a);
    case OPR_EQUAL: return set_integer(out, V_BOOL, a == b);
    case OPR_NOT_EQUAL: return set_integer(out, V_BOOL, a != b);
    case OPR_LESS: return set_integer(out, V_BOOL, a < b);
    case OPR_LESS_EQUAL: return set_integer(out, V_BOOL, a <= b);
    case OPR_GREATER: return set_integer(out, V_BOOL, a > b);
    case OPR_GREATER_EQUAL: return set_integer(out, V_BOOL, a >= b);
    default: return false;
    }
}

ALWAYS_INLINE bool exactly_double(const Value *v, double *x) {
    const int64_t largest = (int64_t)1 << 53;
    if (v->kind == V_FLOAT)
        *x = v->real;
    else if (v->kind == V_INT && v->integer >= -largest && v->integer <= largest)
        *x = (double)v->integer;
    else
        return false;
    return true;
}

ALWAYS_INLINE bool quick_binary(Operator op, const Value *a, const Value *b, Value *out) {
    double x, y;
    if (a->kind == V_INT && b->kind == V_INT) return on_integers(op, a->integer, b->integer, out);
    if (exactly_double(a, &x) && exactly_double(b, &y)) return on_floats(op, x, y, out);
    if (a->kind != V_BOOL || b->kind != V_BOOL) return false;
    if (op == OPR_AND) return set_integer(out, V_BOOL, a->integer & b->integer);
    return op == OPR_OR && set_integer(out, V_BOOL, a->integer | b->integer);
}

ALWAYS_INLINE bool is_integral(const Value *v) { return v->kind == V_BOOL || v->kind == V_INT; }

/* In place. */
ALWAYS_INLINE bool quick_unary(Operator op, Value *a) {
    if (op == OPR_NOT) return is_integral(a) && set_integer(a, V_BOOL, !a->integer);
    if (op != OPR_NEGATE) return false;
    if (a->kind == V_FLOAT) return set_float(a, -a->real);
    return a->kind == V_INT && on_integers(OPR_SUBTRACT, 0, a->integer, a);
}
