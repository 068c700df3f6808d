/* elementary.c: the primitives of recipes.inc as plain C, which the compiler vectorises. */
#include "kernels/cpu/scalar.h"

// clang-format off
#define EACH_RECIPE(X)      X(exp) X(expm1) X(tanh) X(log) X(log1p) X(erf) X(erfc)
#define ON_BITS(x, op, y)   K(from_bits)(K(bits)(x) op K(bits)(y))
#define Value               T
#define RECIPE(name, x)     INLINE T K(name)(T x)
#define USE(name, x)        K(name)(x)
#define FUSED               HAS_FMA
#define NUMBER(x)           ((T)(x))
#define ADD(x, y)           ((x) + (y))
#define SUBTRACT(x, y)      ((x) - (y))
#define MULTIPLY(x, y)      ((x) * (y))
#define DIVIDE(x, y)        ((x) / (y))
#define MADD(x, y, z)       (FUSED ? M(fma)(x, y, z) : (x) * (y) + (z))
#define AT_MOST(x, limit)   K(at_most)(x, NUMBER(limit))
#define AT_LEAST(x, limit)  K(at_least)(x, NUMBER(limit))
#define LESS(x, y)          K(from_bits)(-(Bits)((x) < (y)))
#define EQUAL(x, y)         K(from_bits)(-(Bits)((x) == (y)))
#define CHOOSE(mask, x, y)  (K(bits)(mask) ? (x) : (y))
#define AND(x, y)           ON_BITS(x, &, y)
#define AND_NOT(x, y)       ON_BITS(y, & ~, x)
#define OR(x, y)            ON_BITS(x, |, y)
#define XOR(x, y)           ON_BITS(x, ^, y)
#define ADD_BITS(x, y)      ON_BITS(x, +, y)
#define SUBTRACT_BITS(x, y) ON_BITS(x, -, y)
#define SHIFT_LEFT(x, n)    K(from_bits)(K(bits)(x) << (n))
#define SHIFT_RIGHT(x, n)   K(from_bits)(K(bits)(x) >> (n))
// clang-format on

#define DT F32
#define M(function) function##f
#define Bits uint32_t
#define BY_TYPE(single, twice) ((double)(single))
#include "kernels/cpu/elementary.inc"

#define DT F64
#define M(function) function
#define Bits uint64_t
#define BY_TYPE(single, twice) ((double)(twice))
#include "kernels/cpu/elementary.inc"

#define DT F32
#define M(function) function##f
#include "kernels/cpu/scalar_float.inc"

/* a ** b, from `power`, which is exp(b * log(|a|)). */
INLINE float mended_pow(float a, float b, float power) {
    float size = fabsf(a);
    bool is_whole = truncf(b) == b, is_odd = is_whole & (truncf(b / 2) != b / 2);
    power = (a == 1) | (b == 0) | ((size == 1) & is_whole) ? 1 : power;
    power = ((a < 0) & (size < INFINITY) & !is_whole) ? NAN : power;
    return cheap_pow_or_F32(a, b, is_odd ? copysignf(power, a) : power);
}

/* Doubles have digits to spare for the plain formula, which is quicker than SLEEF's. Each stage has
 * a loop of its own, short enough for the processor to overlap its turns. */
static void loop_pow(const Strip *out, const Strip *sa, const Strip *sb, const Strip *sc, int rows,
                     int columns) {
    (void)sc;
    for (int row = 0; row < rows; row++) {
        for (int at = 0; at < columns; at += GROUP) {
            const float *a = (const float *)strip_at(*sa, row, at, sizeof *a);
            const float *b = (const float *)strip_at(*sb, row, at, sizeof *b);
            float *to = (float *)strip_at(*out, row, at, sizeof *to);
            double y[GROUP];
            SIMD for (int i = 0; i < GROUP; i++) y[i] = fabsf(a[i]);
            SIMD for (int i = 0; i < GROUP; i++) y[i] = log_F64(y[i]);
            SIMD for (int i = 0; i < GROUP; i++) y[i] *= b[i];
            SIMD for (int i = 0; i < GROUP; i++) y[i] = exp_F64(y[i]);
            SIMD for (int i = 0; i < GROUP; i++) to[i] = mended_pow(a[i], b[i], (float)y[i]);
        }
    }
}

INSTALL(elementary) {
    if (HAS_FMA) table->map[OP_pow][DT_F32] = loop_pow; /* baseline x86-64 cannot vectorise it */
    install_F32(table);
    install_F64(table);
}
