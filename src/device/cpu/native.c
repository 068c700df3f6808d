#include "device/cpu/native.h"

#include <math.h>

#include "device/cpu/code.h"

typedef int Value;

typedef struct {
    X86Line line;
    bool full;
    const Step *steps;
    Value values[MAX_STEPS]; /* by step */
    int *ports;
} Builder;

static Value add(Builder *b, X86Value value) {
    b->full |= b->line.count == X86_VALUES;
    if (b->full) return 0;
    b->line.values[b->line.count] = value;
    return b->line.count++;
}

static Value bit_pattern(Builder *b, uint64_t bits) {
    return add(b, (X86Value){X86_LITERAL, .bits = bits});
}

static Value literal(Builder *b, double number) {
    return bit_pattern(b, scalar_from_double(b->line.wide ? DT_F64 : DT_F32, number).u64);
}

// clang-format off
#define ARITY(x, y, z, n, ...) n
#define EMIT(op, with, ...) \
    add(b, (X86Value){X86_##op, ARITY(__VA_ARGS__, 3, 2, 1, 0), {__VA_ARGS__}, .detail = (with)})
#define RECIPE(name, x)        static Value emit_##name(Builder *b, Value x)
#define USE(name, x)           emit_##name(b, x)
#define BY_TYPE(single, twice) (b->line.wide ? (double)(twice) : (double)(single))
#define FUSED                  true
#define NUMBER(x)              literal(b, x)
#define ADD(x, y)              EMIT(ADD, 0, x, y)
#define SUBTRACT(x, y)         EMIT(SUBTRACT, 0, x, y)
#define MULTIPLY(x, y)         EMIT(MULTIPLY, 0, x, y)
#define DIVIDE(x, y)           EMIT(DIVIDE, 0, x, y)
#define MADD(x, y, z)          EMIT(MADD, 0, x, y, z)
#define AT_MOST(x, limit)      EMIT(MIN, 0, NUMBER(limit), x)
#define AT_LEAST(x, limit)     EMIT(MAX, 0, NUMBER(limit), x)
#define LESS(x, y)             EMIT(COMPARE, X86_LESS, x, y)
#define EQUAL(x, y)            EMIT(COMPARE, X86_EQUAL, x, y)
#define CHOOSE(mask, x, y)     EMIT(CHOOSE, 0, mask, x, y)
#define AND(x, y)              EMIT(AND, 0, x, y)
#define AND_NOT(x, y)          EMIT(AND_NOT, 0, x, y)
#define OR(x, y)               EMIT(OR, 0, x, y)
#define XOR(x, y)              EMIT(XOR, 0, x, y)
#define ADD_BITS(x, y)         EMIT(ADD_BITS, 0, x, y)
#define SUBTRACT_BITS(x, y)    EMIT(SUBTRACT_BITS, 0, x, y)
#define SHIFT_LEFT(x, n)       EMIT(SHIFT_LEFT, n, x)
#define SHIFT_RIGHT(x, n)      EMIT(SHIFT_RIGHT, n, x)
#include "device/cpu/recipes.inc"

#define BITS(x)              bit_pattern(b, x)
#define NOT(x)               XOR(x, BITS(UINT64_MAX))
#define ABS(x)               AND_NOT(NUMBER(-0.0), x)
#define IS_NAN(x)            EMIT(COMPARE, X86_UNORDERED, x, x)
#define UNLESS_NAN(x, value) CHOOSE(IS_NAN(x), x, value)
// clang-format on

/* These give NOWHERE for what native code cannot do. */

static Value emit_on_floats(Builder *b, Op op, Value x, Value y, Value z) {
    switch (op) {
    case OP_add: return ADD(x, y);
    case OP_subtract: return SUBTRACT(x, y);
    case OP_multiply: return MULTIPLY(x, y);
    case OP_scale: return AND_NOT(EQUAL(x, NUMBER(0)), MULTIPLY(x, y));
    case OP_divide: return DIVIDE(x, y);
    case OP_square: return MULTIPLY(x, x);
    case OP_reciprocal: return DIVIDE(NUMBER(1), x);
    case OP_negative: return XOR(x, NUMBER(-0.0));
    case OP_abs: return ABS(x);
    case OP_copysign: return OR(ABS(x), AND(y, NUMBER(-0.0)));
    case OP_sign:
        return UNLESS_NAN(x, AND_NOT(EQUAL(x, NUMBER(0)), OR(AND(x, NUMBER(-0.0)), NUMBER(1))));
    case OP_floor: return EMIT(ROUND, X86_DOWN, x);
    case OP_ceil: return EMIT(ROUND, X86_UP, x);
    case OP_trunc: return EMIT(ROUND, X86_INWARD, x);
    case OP_rint: return EMIT(ROUND, X86_NEAREST, x);
    case OP_sqrt: return EMIT(SQRT, 0, x);
    case OP_rsqrt: return DIVIDE(NUMBER(1), EMIT(SQRT, 0, x));
    case OP_maximum: return UNLESS_NAN(x, EMIT(MAX, 0, x, y));
    case OP_minimum: return UNLESS_NAN(x, EMIT(MIN, 0, x, y));
    case OP_fmax: return CHOOSE(IS_NAN(y), x, EMIT(MAX, 0, x, y));
    case OP_fmin: return CHOOSE(IS_NAN(y), x, EMIT(MIN, 0, x, y));
    case OP_fma: return MADD(x, y, z);
    case OP_exp: return USE(exp, x);
    case OP_tanh: return USE(tanh, x);
    case OP_log: return USE(log, x);
    case OP_log1p: return USE(log1p, x);
    case OP_expm1: return USE(expm1, x);
    case OP_erf: return USE(erf, x);
    case OP_erfc: return USE(erfc, x);
    case OP_isnan: return IS_NAN(x);
    case OP_isinf: return EQUAL(ABS(x), NUMBER(INFINITY));
    case OP_isfinite: return LESS(ABS(x), NUMBER(INFINITY));
    case OP_equal: return EQUAL(x, y);
    case OP_not_equal: return EMIT(COMPARE, X86_UNEQUAL, x, y);
    case OP_less: return LESS(x, y);
    case OP_greater: return LESS(y, x);
    case OP_less_equal: return EMIT(COMPARE, X86_AT_MOST, x, y);
    case OP_greater_equal: return EMIT(COMPARE, X86_AT_MOST, y, x);
    default: return NOWHERE;
    }
}

/* Masks, and the bits of integers. */
static Value emit_on_bits(Builder *b, Op op, Value x, Value y) {
    switch (op) {
    case OP_bitwise_not: return NOT(x);
    case OP_bitwise_and: return AND(x, y);
    case OP_bitwise_or: return OR(x, y);
    case OP_bitwise_xor: return XOR(x, y);
    default: return NOWHERE;
    }
}

static Value exceeds(Builder *b, bool is_signed, Value one, Value other) {
    if (!is_signed) one = XOR(one, NUMBER(-0.0)), other = XOR(other, NUMBER(-0.0));
    return EMIT(GREATER_BITS, 0, one, other);
}

static Value emit_on_integers(Builder *b, Op op, bool is_signed, Value x, Value y) {
    bool wide = b->line.wide;
    switch (op) {
    case OP_add: return ADD_BITS(x, y);
    case OP_subtract: return SUBTRACT_BITS(x, y);
    case OP_negative: return SUBTRACT_BITS(BITS(0), x);
    case OP_abs: return CHOOSE(exceeds(b, is_signed, x, BITS(0)), x, SUBTRACT_BITS(BITS(0), x));
    case OP_multiply: return wide ? NOWHERE : EMIT(MULTIPLY_BITS, 0, x, y);
    case OP_square: return wide ? NOWHERE : EMIT(MULTIPLY_BITS, 0, x, x);
    case OP_left_shift: return EMIT(LEFT_BY, 0, x, y);
    case OP_right_shift:
        return !is_signed ? EMIT(RIGHT_BY, 0, x, y)
               : wide     ? NOWHERE
                          : EMIT(SIGNED_RIGHT_BY, 0, x, y);
    case OP_maximum: return CHOOSE(exceeds(b, is_signed, x, y), x, y);
    case OP_minimum: return CHOOSE(exceeds(b, is_signed, x, y), y, x);
    case OP_equal: return EMIT(EQUAL_BITS, 0, x, y);
    case OP_not_equal: return NOT(EMIT(EQUAL_BITS, 0, x, y));
    case OP_less: return exceeds(b, is_signed, y, x);
    case OP_greater: return exceeds(b, is_signed, x, y);
    case OP_less_equal: return NOT(exceeds(b, is_signed, x, y));
    case OP_greater_equal: return NOT(exceeds(b, is_signed, y, x));
    default: return emit_on_bits(b, op, x, y);
    }
}

/* Its upper half is x as bf16, unless x is NaN. */
static Value carry_to_bf16(Builder *b, Value x) {
    return ADD_BITS(ADD_BITS(AND(SHIFT_RIGHT(x, 16), BITS(1)), x), BITS(0x7fff));
}

/* The f32 that a cast to `dtype` and back would give. Adding a number whose last place is that of
 * the result does the rounding. */
static Value round_as(Builder *b, DType dtype, Value x) {
    if (dtype == DT_BF16) return UNLESS_NAN(x, AND(carry_to_bf16(b, x), BITS(0xffff0000)));
    const DTypeInfo *type = &dtypes[dtype];
    int bias = (1 << (type->exponent_bits - 1)) - 1;
    double beyond = dtype == DT_F8E4M3 ? 480 : ldexp(1, bias + 1);
    Value size = AT_MOST(ABS(x), beyond);
    Value binade = AT_LEAST(AND(size, NUMBER(INFINITY)), ldexp(1, 1 - bias));
    Value shifter = MULTIPLY(binade, NUMBER(ldexp(1, 24 - type->mantissa_bits)));
    size = SUBTRACT(ADD(size, shifter), shifter);
    Value overflow = NUMBER(dtype == DT_F8E4M3 ? NAN : INFINITY);
    return OR(CHOOSE(EQUAL(size, NUMBER(beyond)), overflow, size), AND(x, NUMBER(-0.0)));
}

static int lane_of(const Builder *b) { return b->line.wide ? 8 : 4; }

static bool fills_lane(const Builder *b, DType dtype) {
    return (int)dtype_size(dtype) == lane_of(b) && dtype_kind(dtype) != KIND_COMPLEX;
}

/* A narrow number has been widened to its lane already. */
static Value emit_cast(Builder *b, DType from, DType to, Value x) {
    if (from == DT_F32 && is_narrow_float(to)) return round_as(b, to, x);
    if (!fills_lane(b, to) || (int)dtype_size(from) > lane_of(b)) return NOWHERE;
    if (from == DT_BOOL) return AND(x, dtype_is_integer(to) ? BITS(1) : NUMBER(1));
    if (to == DT_F32 ? is_narrow_float(from) : to == DT_F64 && from == DT_F32) return x;
    if (!dtype_is_integer(from) || dtypes[from].compute != from) return NOWHERE;
    if (dtype_is_integer(to)) return x;
    if (to == DT_F32) return from == DT_U32 ? NOWHERE : EMIT(TO_FLOAT, 0, x);
    return fills_lane(b, from) ? NOWHERE : SUBTRACT(ADD_BITS(x, NUMBER(ROUNDER)), NUMBER(ROUNDER));
}

static Value emit_step(Builder *b, const Step *step, const Value *args) {
    DType type = operand_type(b->steps, step);
    if (step->kind == STEP_CAST) return emit_cast(b, type, step->dtype, args[0]);
    if (step->kind == STEP_BITCAST)
        return fills_lane(b, type) && fills_lane(b, step->dtype) ? args[0] : NOWHERE;
    if (type == DT_BOOL) return emit_on_bits(b, step->op, args[0], args[1]);
    if (!fills_lane(b, type)) return NOWHERE;
    if (step->op == OP_where) return CHOOSE(args[0], args[1], args[2]);
    if (dtype_is_integer(type))
        return emit_on_integers(b, step->op, dtype_kind(type) == KIND_SIGNED, args[0], args[1]);
    return emit_on_floats(b, step->op, args[0], args[1], args[2]);
}

static void begin(Builder *b, const Step *steps, int lane) {
    b->steps = steps;
    b->line.vector_bytes = loops.native_bytes;
    b->line.wide = lane == 8;
    b->line.count = b->full = 0;
    b->line.strips = 1;
}

bool native_can_do(const Step *steps, const Step *step, int lane) {
    Builder trial; /* too large to clear */
    begin(&trial, steps, lane);
    return emit_step(&trial, step, (Value[MAX_ARITY]){0}) != NOWHERE;
}

/* Gives a step the next strip. */
static int add_port(Builder *b, int step) {
    b->full |= b->line.strips == X86_STRIPS;
    if (b->full) return 0;
    b->ports[b->line.strips] = step;
    b->line.sizes[b->line.strips] = (int)dtype_size(b->steps[step].dtype);
    return b->line.strips++;
}

static Value emit_input(Builder *b, int index) {
    const Step *step = &b->steps[index];
    DType type = step->dtype;
    if (step->kind == STEP_CONSTANT && fills_lane(b, type))
        return add(b, (X86Value){X86_CONSTANT, .detail = step->slot * CONSTANT_BYTES});
    X86Op how = fills_lane(b, type)               ? X86_LOAD
                : type == DT_F32                  ? X86_LOAD_SINGLE
                : type == DT_F16                  ? X86_LOAD_HALF
                : dtype_kind(type) == KIND_SIGNED ? X86_LOAD_SIGNED
                                                  : X86_LOAD_UNSIGNED;
    Value x = add(b, (X86Value){how, .detail = add_port(b, index)});
    return type == DT_BF16 ? SHIFT_LEFT(x, 16) : type == DT_BOOL ? exceeds(b, true, x, BITS(0)) : x;
}

/* A narrow float is rounded from the operand of its cast. */
static void emit_output(Builder *b, int index, int strip, Outlet outlet) {
    const Step *step = &b->steps[index];
    Value x = b->values[is_narrow_float(step->dtype) ? step->args[0] : index];
    if (step->dtype == DT_BOOL) x = AND(x, BITS(1));
    if (step->dtype == DT_BF16) {
        Value carried = carry_to_bf16(b, x), nan = OR(AND(x, NUMBER(-0.0)), BITS(0x7fc00000));
        x = SHIFT_RIGHT(CHOOSE(IS_NAN(x), nan, carried), 16);
    }
    if (step->dtype == DT_F16)
        EMIT(STORE_HALF, strip, x);
    else if (outlet == PAST_CACHES && fills_lane(b, step->dtype))
        EMIT(STORE_PAST_CACHES, strip, x);
    else
        EMIT(STORE, strip, x);
}

/* As fold_sum.inc adds. The tally is read where it lies, so it is written last. */
static void emit_sum(Builder *b, int index) {
    Value x = b->values[index];
    int low_strip = add_port(b, index);
    b->line.sizes[0] = b->line.sizes[low_strip] = 0;
    if (!b->line.wide) {
        EMIT(ACCUMULATE, 0, x);
        return;
    }
    Value high = add(b, (X86Value){X86_LOAD, .detail = 0});
    Value sum = ADD(high, x), taken = SUBTRACT(sum, high), lost = SUBTRACT(x, taken);
    lost = ADD(SUBTRACT(high, SUBTRACT(sum, taken)), lost);
    EMIT(STORE, 0, sum);
    Value low = add(b, (X86Value){X86_LOAD, .detail = low_strip});
    EMIT(STORE, low_strip, ADD(low, lost));
}

int native_compile(const Step *steps, const Regions *regions, int last, Outlet outlet,
                   Native *native, int ports[X86_STRIPS]) {
    Builder builder, *b = &builder;
    begin(b, steps, regions->lanes[last]);
    b->ports = ports;
    b->line.sizes[0] = (int)dtype_size(steps[ports[0] = last].dtype);
    for (int i = 0; i <= last; i++) {
        const Step *step = &steps[i];
        b->values[i] = NOWHERE;
        if (regions->lasts[i] != last) continue;
        Value args[MAX_ARITY] = {0};
        for (int j = 0; j < step->arity; j++) {
            Value *arg = &b->values[step->args[j]];
            args[j] = *arg = *arg == NOWHERE ? emit_input(b, step->args[j]) : *arg;
        }
        if (regions->used_within[i] || !is_narrow_float(step->dtype))
            b->values[i] = emit_step(b, step, args);
        if (regions->used_without[i] && i != last) emit_output(b, i, add_port(b, i), TO_STRIP);
    }
    if (outlet == INTO_SUM)
        emit_sum(b, last);
    else
        emit_output(b, last, 0, outlet);
    return !b->full && x86_assemble(&b->line, native) ? b->line.strips : 0;
}
