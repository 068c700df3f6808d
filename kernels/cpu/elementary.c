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

INSTALL(elementary) {
    install_F32(table);
    install_F64(table);
}
