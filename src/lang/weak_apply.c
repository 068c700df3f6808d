/* weak_apply.c: the elementwise ops on weak numbers.
 * What loops do often is done here. The rest goes through the engine on single elements, so a new
 * op needs nothing in this file. */
#include <math.h>

#include "lang/weak.h"
#include "plan/engine.h"

static const Int128 LARGEST = (Int128)(~(UInt128)0 >> 1);

/* In place of a result: this is for the next, more general, way of computing. */
#define DECLINED NONE

static UInt128 magnitude(Int128 i) { return i < 0 ? -(UInt128)i : (UInt128)i; }

static Value too_large(Ctx *c) {
    fail(c, ERR_LIMIT, "integer overflow: the result does not fit in 127 bits");
    error_hint(c, "use a float, as in 2.0 ** 200, or a dtype that wraps, as in u64(n)");
    return FAILURE;
}

/* The checked built-in for this needs a library that clang does not link. */
static bool multiply(Int128 a, Int128 b, Int128 *product) {
    UInt128 x = magnitude(a), y = magnitude(b);
    if ((x | y) >> 64 ? x && y > (UInt128)LARGEST / x : x * y > (UInt128)LARGEST) return false;
    *product = a * b;
    return true;
}

static Value integer_power(Ctx *c, Int128 base, Int128 exponent) {
    if (exponent < 0) return DECLINED;
    for (Int128 result = 1;;) {
        if (exponent & 1 && !multiply(result, base, &result)) return too_large(c);
        if (!(exponent >>= 1)) return value_integer(c, result);
        if (!multiply(base, base, &base)) return too_large(c);
    }
}

static Value shift_left(Ctx *c, Int128 a, Int128 count) {
    if (!a || count < 0) return value_int(0);
    bool fits = count < 127 && multiply(a, (Int128)1 << count, &a);
    return fits ? value_integer(c, a) : too_large(c);
}

/* Operands lie within +-LARGEST, so negating one is safe. */
Value weak_on_integers(Ctx *c, Op op, Int128 a, Int128 b) {
    Int128 result;
    bool fits = true;
    switch (op) {
    case OP_copy:
    case OP_real:
    case OP_conj:
    case OP_floor:
    case OP_ceil:
    case OP_trunc: result = a; break;
    case OP_imag: result = 0; break;
    case OP_negative: result = -a; break;
    case OP_abs: result = a < 0 ? -a : a; break;
    case OP_sign: result = (a > 0) - (a < 0); break;
    case OP_square: fits = multiply(a, a, &result); break;
    case OP_bitwise_not: result = ~a; break;
    case OP_bitwise_count:
        result = __builtin_popcountll((uint64_t)magnitude(a)) +
                 __builtin_popcountll((uint64_t)(magnitude(a) >> 64));
        break;
    case OP_add: fits = !__builtin_add_overflow(a, b, &result); break;
    case OP_subtract: fits = !__builtin_sub_overflow(a, b, &result); break;
    case OP_multiply: fits = multiply(a, b, &result); break;
    case OP_floor_divide: result = b ? a / b - ((a < 0) != (b < 0) && a % b) : 0; break;
    case OP_mod:
        result = b ? a % b : 0;
        if (result && (a < 0) != (b < 0)) result += b;
        break;
    case OP_fmod: result = b ? a % b : 0; break;
    case OP_pow: return integer_power(c, a, b);
    case OP_maximum:
    case OP_fmax: result = a > b ? a : b; break;
    case OP_minimum:
    case OP_fmin: result = a < b ? a : b; break;
    case OP_bitwise_and: result = a & b; break;
    case OP_bitwise_or: result = a | b; break;
    case OP_bitwise_xor: result = a ^ b; break;
    case OP_left_shift: return shift_left(c, a, b);
    case OP_right_shift: result = a >> (b < 0 || b > 127 ? 127 : b); break;
    default: return DECLINED;
    }
    return fits && result >= -LARGEST ? value_integer(c, result) : too_large(c);
}

static Value on_bools(Op op, bool a, bool b) {
    switch (op) {
    case OP_bitwise_not: return value_bool(!a);
    case OP_bitwise_and:
    case OP_minimum:
    case OP_fmin: return value_bool(a && b);
    case OP_bitwise_or:
    case OP_maximum:
    case OP_fmax: return value_bool(a || b);
    case OP_bitwise_xor: return value_bool(a != b);
    default: return DECLINED;
    }
}

static double float_mod(double a, double b) {
    double rest = fmod(a, b);
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

static Value on_floats(Op op, double a, double b) {
    switch (op) {
    case OP_copy: return value_float(a);
    case OP_negative: return value_float(-a);
    case OP_abs: return value_float(fabs(a));
    case OP_floor: return value_float(floor(a));
    case OP_ceil: return value_float(ceil(a));
    case OP_trunc: return value_float(trunc(a));
    case OP_rint: return value_float(rint(a));
    case OP_sqrt: return value_float(sqrt(a));
    case OP_exp: return value_float(exp(a));
    case OP_log: return value_float(log(a));
    case OP_log2: return value_float(log2(a));
    case OP_log10: return value_float(log10(a));
    case OP_sin: return value_float(sin(a));
    case OP_cos: return value_float(cos(a));
    case OP_tanh: return value_float(tanh(a));
    case OP_add: return value_float(a + b);
    case OP_subtract: return value_float(a - b);
    case OP_multiply: return value_float(a * b);
    case OP_divide: return value_float(a / b);
    case OP_mod: return value_float(float_mod(a, b));
    case OP_pow: return value_float(b == 2 ? a * a : pow(a, b));
    case OP_maximum: return value_float(a > b || isnan(a) ? a : b);
    case OP_minimum: return value_float(a < b || isnan(a) ? a : b);
    default: return DECLINED;
    }
}

static Value on_complex(Ctx *c, Op op, Value a, Value b) {
    double ar = weak_real(a), ai = weak_imag(a), br = weak_real(b), bi = weak_imag(b);
    switch (op) {
    case OP_abs: return value_float(hypot(ar, ai));
    case OP_add: return value_complex(c, ar + br, ai + bi);
    case OP_subtract: return value_complex(c, ar - br, ai - bi);
    case OP_multiply: return value_complex(c, ar * br - ai * bi, ar * bi + ai * br);
    default: return DECLINED;
    }
}

/* Negative, zero or positive, or NaN. Exact even where the integer is no double. */
static double order(Value a, Value b) {
    if (weak_is_integer(a) && weak_is_integer(b))
        return (weak_integer(a) > weak_integer(b)) - (weak_integer(a) < weak_integer(b));
    double x = weak_real(a), y = weak_real(b);
    if (x != y) return x - y;
    if (weak_is_integer(b)) return -order(b, a);
    if (!weak_is_integer(a)) return 0;
    if (fabs(y) >= 0x1p127) return -y;
    return (double)(weak_integer(a) - (Int128)y);
}

static Value compare(Op op, Value a, Value b) {
    switch (op) {
    case OP_equal: return value_bool(order(a, b) == 0);
    case OP_not_equal: return value_bool(order(a, b) != 0);
    case OP_less: return value_bool(order(a, b) < 0);
    case OP_less_equal: return value_bool(order(a, b) <= 0);
    case OP_greater: return value_bool(order(a, b) > 0);
    case OP_greater_equal: return value_bool(order(a, b) >= 0);
    default: return DECLINED;
    }
}

static Value promote(Ctx *c, Value v, Kind kind) {
    if (kind == KIND_COMPLEX) return value_complex(c, weak_real(v), weak_imag(v));
    if (kind == KIND_FLOAT) return value_float(weak_real(v));
    return kind == KIND_BOOL ? v : value_integer(c, weak_integer(v));
}

static Value by_engine(Ctx *c, Op op, const Value *operands, Kind kind) {
    DType dtype = weak_own_dtype(kind), operand, result;
    if (!op_types(op, dtype, &operand, &result))
        return fail_value(c, ERR_TYPE, "%s numbers are not supported",
                          kind == KIND_COMPLEX ? "complex"
                          : kind == KIND_FLOAT ? "float"
                                               : "whole");
    Tensor *inputs[MAX_ARITY] = {0};
    for (int i = 0; i < ops[op].arity; i++) {
        Value v = operands[i];
        bool whole = dtype_is_integer(operand);
        if (whole && v.kind == V_WIDE && v.wide->value >> 64)
            fail(c, ERR_VALUE, "%s does not fit in 64 bits", integer_text(v.wide->value).text);
        else
            inputs[i] =
                tensor_scalar(c, operand,
                              whole ? scalar_from_int(operand, (int64_t)weak_integer(v))
                                    : scalar_from_complex(operand, weak_real(v), weak_imag(v)));
    }
    Tensor *t = failed(c) ? NULL : tensor_map(c, op, inputs);
    Scalar element;
    Value v = t && tensor_settle(c, t) && tensor_item(c, t, &element)
                  ? weak_from_scalar(c, t->dtype, element)
                  : FAILURE;
    tensor_release(t);
    for (int i = 0; i < ops[op].arity; i++) tensor_release(inputs[i]);
    return v;
}

/* Whether an op that integers have no exact answer for treats them as floats. */
static bool gives_float(Op op) {
    Rule rule = ops[op].rule;
    return rule == RULE_INEXACT || rule == RULE_RATIO || rule == RULE_TEST || rule == RULE_PAIR ||
           op == OP_pow;
}

Value weak_apply(Ctx *c, Op op, const Value *operands) {
    int arity = ops[op].arity;
    Kind kind = KIND_BOOL;
    for (int i = op == OP_where; i < arity; i++)
        if (weak_kind(operands[i]) > kind) kind = weak_kind(operands[i]);
    if (op == OP_where) return promote(c, operands[weak_truth(operands[0]) ? 1 : 2], kind);

    Value a = operands[0], b = operands[arity > 1];
    Value v = kind == KIND_COMPLEX ? on_complex(c, op, a, b) : compare(op, a, b);
    if (value_is_none(v) && kind == KIND_BOOL) {
        v = on_bools(op, a.integer, b.integer);
        kind = KIND_SIGNED;
    }
    if (value_is_none(v) && kind == KIND_SIGNED) {
        v = weak_on_integers(c, op, weak_integer(a), weak_integer(b));
        if (gives_float(op)) kind = KIND_FLOAT;
    }
    if (value_is_none(v) && kind == KIND_FLOAT) v = on_floats(op, weak_real(a), weak_real(b));
    return value_is_none(v) ? by_engine(c, op, operands, kind) : v;
}
