#include "device/cpu/native.h"

#include <math.h>

#include "device/cpu/code.h"

typedef int Value;

typedef struct {
    X86Line line;
    bool full;
} Builder;

static Value add(Builder *b, X86Value value) {
    b->full |= b->line.count == X86_VALUES;
    if (b->full) return 0;
    b->line.values[b->line.count] = value;
    return b->line.count++;
}

static Value literal(Builder *b, double number) {
    Scalar value = scalar_from_double(b->line.wide ? DT_F64 : DT_F32, number);
    return add(b, (X86Value){X86_LITERAL, .bits = value.u64});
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

#define UNLESS_NAN(x, value) CHOOSE(EMIT(COMPARE, X86_UNORDERED, x, x), x, value)

/* Each op that a region may hold, in terms of its operands x, y and z. */
#define EACH_OP(X)                                         \
    X(add,           ADD(x, y))                            \
    X(subtract,      SUBTRACT(x, y))                       \
    X(multiply,      MULTIPLY(x, y))                       \
    X(scale,         AND_NOT(EQUAL(x, NUMBER(0)), MULTIPLY(x, y))) \
    X(divide,        DIVIDE(x, y))                         \
    X(square,        MULTIPLY(x, x))                       \
    X(reciprocal,    DIVIDE(NUMBER(1), x))                 \
    X(negative,      XOR(x, NUMBER(-0.0)))                 \
    X(abs,           AND_NOT(NUMBER(-0.0), x))             \
    X(sqrt,          EMIT(SQRT, 0, x))                     \
    X(rsqrt,         DIVIDE(NUMBER(1), EMIT(SQRT, 0, x)))  \
    X(maximum,       UNLESS_NAN(x, EMIT(MAX, 0, x, y)))    \
    X(minimum,       UNLESS_NAN(x, EMIT(MIN, 0, x, y)))    \
    X(fma,           MADD(x, y, z))                        \
    X(exp,           USE(exp, x))                          \
    X(tanh,          USE(tanh, x))                         \
    X(log,           USE(log, x))                          \
    X(log1p,         USE(log1p, x))                        \
    X(expm1,         USE(expm1, x))                        \
    X(erf,           USE(erf, x))                          \
    X(erfc,          USE(erfc, x))                         \
    X(where,         CHOOSE(x, y, z))                      \
    X(bitwise_not,   EQUAL(x, NUMBER(0))) /* of a test */  \
    X(equal,         EQUAL(x, y))                          \
    X(not_equal,     EMIT(COMPARE, X86_UNEQUAL, x, y))     \
    X(less,          LESS(x, y))                           \
    X(greater,       LESS(y, x))                           \
    X(less_equal,    EMIT(COMPARE, X86_AT_MOST, x, y))     \
    X(greater_equal, EMIT(COMPARE, X86_AT_MOST, y, x))
// clang-format on

static Value bit_pattern(Builder *b, uint32_t bits) {
    return add(b, (X86Value){X86_LITERAL, .bits = bits});
}

static Value round_as_bf16(Builder *b, Value x) {
    Value odd = AND(SHIFT_RIGHT(x, 16), bit_pattern(b, 1));
    Value carried = ADD_BITS(ADD_BITS(odd, x), bit_pattern(b, 0x7fff));
    return UNLESS_NAN(x, AND(carried, bit_pattern(b, 0xffff0000)));
}

/* The f32 that a cast to `dtype` and back would give. Adding a number whose last place is that of
 * the result does the rounding. */
static Value round_as(Builder *b, DType dtype, Value x) {
    if (dtype == DT_BF16) return round_as_bf16(b, x);
    const DTypeInfo *type = &dtypes[dtype];
    int bias = (1 << (type->exponent_bits - 1)) - 1;
    double beyond = dtype == DT_F8E4M3 ? 480 : ldexp(1, bias + 1);
    Value size = AT_MOST(AND_NOT(NUMBER(-0.0), x), beyond);
    Value binade = AT_LEAST(AND(size, NUMBER(INFINITY)), ldexp(1, 1 - bias));
    Value shifter = MULTIPLY(binade, NUMBER(ldexp(1, 24 - type->mantissa_bits)));
    size = SUBTRACT(ADD(size, shifter), shifter);
    Value overflow = NUMBER(dtype == DT_F8E4M3 ? NAN : INFINITY);
    return OR(CHOOSE(EQUAL(size, NUMBER(beyond)), overflow, size), AND(x, NUMBER(-0.0)));
}

static Value emit_op(Builder *b, Op op, Value x, Value y, Value z) {
#define CASE(name, value) \
    case OP_##name: return value;
    switch (op) {
        EACH_OP(CASE)
    default: return 0;
    }
}

static DType operand_type(const Step *steps, const Step *step) {
    return steps[step->args[step->arity - 1]].dtype;
}

static bool is_known(const Step *steps, const Step *step) {
#define MARK(name, value) [OP_##name] = true,
    static const bool known[OP_COUNT] = {EACH_OP(MARK)};
    if (step->kind != STEP_MAP || step->per_row || !known[step->op]) return false;
    return operand_type(steps, step) == DT_F32 || operand_type(steps, step) == DT_F64;
}

static bool is_rounding(const Step *steps, const Step *step) {
    return step->kind == STEP_CAST && !step->per_row && operand_type(steps, step) == DT_F32 &&
           dtypes[step->dtype].compute == DT_F32 && !dtype_is_packed(step->dtype);
}

/* Whether step i compares numbers of this type, or negates a test that does. */
static bool is_test_of(const Step *steps, const bool *shared, int i, DType dtype) {
    const Step *step = &steps[i];
    if (shared[i] || step->kind != STEP_MAP || step->per_row) return false;
    if (step->op == OP_bitwise_not) return is_test_of(steps, shared, step->args[0], dtype);
    return is_known(steps, step) && operand_type(steps, step) == dtype;
}

/* Tests and narrow floats are as wide as any float here, so they cannot leave a region or come from
 * outside: a test joins with its `where`s, and a rounding with the cast that widens it again. */
static bool can_join(const Step *steps, const int *uses, const bool *shared, const Step *step) {
    if (step->kind == STEP_CAST)
        return !step->per_row && uses[step->args[0]] == 1 &&
               is_rounding(steps, &steps[step->args[0]]);
    if (!is_known(steps, step) || step->dtype == DT_BOOL) return false;
    return step->op != OP_where || is_test_of(steps, shared, step->args[0], step->dtype);
}

/* False if it finds one more test that is `shared` between a region and something else. */
static bool try_regions(const Step *steps, int count, bool *shared, int *roots) {
    enum { SEVERAL = -2 };
    int uses[MAX_STEPS] = {0}, users[MAX_STEPS]; /* their region, if one */
    bool wanted[MAX_STEPS] = {0};                /* by any region */
    for (int i = 0; i < count; i++) {
        users[i] = NOWHERE;
        for (int j = 0; j < steps[i].arity; j++) uses[steps[i].args[j]]++;
    }
    for (int i = count - 1; i >= 0; i--) {
        if (steps[i].dtype == DT_BOOL && wanted[i] && users[i] == SEVERAL) {
            shared[i] = true;
            return false;
        }
        bool is_inner =
            users[i] >= 0 && (steps[i].dtype == DT_BOOL || is_rounding(steps, &steps[i]));
        roots[i] = !is_inner && !can_join(steps, uses, shared, &steps[i]) ? NOWHERE
                   : users[i] >= 0                                        ? users[i]
                                                                          : i;
        for (int j = 0; j < steps[i].arity; j++) {
            wanted[steps[i].args[j]] |= roots[i] != NOWHERE;
            int *user = &users[steps[i].args[j]];
            *user =
                roots[i] != NOWHERE && (*user == NOWHERE || *user == roots[i]) ? roots[i] : SEVERAL;
        }
    }
    return true;
}

void native_find_regions(const Step *steps, int count, int *roots) {
    bool shared[MAX_STEPS] = {0};
    while (!try_regions(steps, count, shared, roots)) continue;
    /* One operation has a loop already, but that cannot write its result past the caches. */
    int sizes[MAX_STEPS] = {0};
    for (int i = 0; i < count; i++) {
        if (roots[i] != NOWHERE) sizes[roots[i]]++;
        if (steps[i].kind == STEP_STORE) sizes[steps[i].args[0]]++;
    }
    for (int i = 0; i < count; i++)
        if (sizes[i] == 1) roots[i] = NOWHERE;
}

bool native_compile(const Step *steps, const int *roots, int root, Native *native,
                    int inputs[X86_INPUTS], int *input_count) {
    Builder builder, *b = &builder; /* too large to clear */
    b->line.vector_bytes = loops.native_bytes;
    b->line.wide = steps[root].dtype == DT_F64;
    b->line.inputs = b->line.count = b->full = 0;
    Value values[MAX_STEPS];
    for (int i = 0; i <= root; i++) {
        values[i] = NOWHERE;
        if (roots[i] != root) continue;
        Value args[MAX_ARITY] = {0};
        for (int j = 0; j < steps[i].arity; j++) {
            int arg = steps[i].args[j];
            if (values[arg] == NOWHERE && steps[arg].kind == STEP_CONSTANT) {
                values[arg] =
                    add(b, (X86Value){X86_CONSTANT, .detail = steps[arg].slot * CONSTANT_BYTES});
            } else if (values[arg] == NOWHERE) {
                if (b->line.inputs == X86_INPUTS) return false;
                inputs[b->line.inputs] = arg;
                values[arg] = add(b, (X86Value){X86_INPUT, .detail = b->line.inputs++});
            }
            args[j] = values[arg];
        }
        values[i] = steps[i].kind == STEP_MAP  ? emit_op(b, steps[i].op, args[0], args[1], args[2])
                    : steps[i].dtype == DT_F32 ? args[0]
                                               : round_as(b, steps[i].dtype, args[0]);
    }
    *input_count = b->line.inputs;
    return !b->full && x86_assemble(&b->line, native);
}
