/* scalar.h: the functions of ops.def that serve every type. */
#pragma once

#include "kernels/cpu/isa.h"

#if defined(__FMA__) || defined(__aarch64__)
#define HAS_FMA 1
#else
#define HAS_FMA 0
#endif

/* CMPLX, which some pairs of compiler and C library lack. */
#define MAKE_COMPLEX(Real, re, im) \
    (((union {                     \
         Real parts[2];            \
         Real _Complex whole;      \
     }){{re, im}})                 \
         .whole)

INLINE TypeC64 pair_F32(float re, float im) { return MAKE_COMPLEX(float, re, im); }
INLINE TypeC128 pair_F64(double re, double im) { return MAKE_COMPLEX(double, re, im); }

#define RE(z) __real__(z)
#define IM(z) __imag__(z)

/* The schoolbook product, as in NumPy; C's own calls a routine that recovers infinities. */
#define COMPLEX_PRODUCT(Real, a, b) \
    MAKE_COMPLEX(Real, RE(a) * RE(b) + NEGATED(IM(a)) * IM(b), RE(a) * IM(b) + IM(a) * RE(b))

/* GCC's vectoriser fuses a product into neighbouring subtractions and additions even with
 * -ffp-contract=off. It cannot see through this sign, so it finds only additions. */
#define NEGATED(x) ((x)*opaque_minus_one)

/* Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011). The
 * counter is the low half of the block, and the low half of the result is kept. */
#define PHILOX(Word, block, key, product)                                                \
    do { /* only the low 32 bits of each word count */                                   \
        Word x0 = (block), x1 = x0 >> 32, x2 = {0}, x3 = {0}, k0 = (key), k1 = k0 >> 32; \
        _Pragma("GCC unroll 10") for (int round = 0; round < 10; round++) {              \
            Word p0 = product(x0, 0xD2511F53), p1 = product(x2, 0xCD9E8D57);             \
            x0 = p1 >> 32 ^ x1 ^ k0, x2 = p0 >> 32 ^ x3 ^ k1, x1 = p1, x3 = p0;          \
            k0 += 0x9E3779B9, k1 += 0xBB67AE85;                                          \
        }                                                                                \
        (block) = (x0 & 0xffffffff) | x1 << 32;                                          \
    } while (0)

INLINE uint64_t low_product(uint64_t a, uint32_t factor) { return (uint32_t)a * (uint64_t)factor; }

INLINE uint64_t philox(uint64_t counter, uint64_t key) {
    PHILOX(uint64_t, counter, key, low_product);
    return counter;
}

/* Winitzki's approximation, polished by Halley's method. Near 1 the residual comes from erfc,
 * which has not lost the digits. */
static inline double inverse_erf(double y) {
    double size = fabs(y);
    if (!(size < 1)) return size == 1 ? y * INFINITY : NAN;
    if (size < 1e-8) return y / M_2_SQRTPI;
    const double shape = 0.147;
    double l = log1p(-size) + log1p(size), t = 2 / (M_PI * shape) + l / 2;
    double x = size < 0.01 ? size / M_2_SQRTPI : sqrt(sqrt(t * t - l / shape) - t);
    for (int i = 0; i < 3; i++) {
        double residual = size < 0.5 ? erf(x) - size : (1 - size) - erfc(x);
        x -= residual / (M_2_SQRTPI * exp(-x * x) + x * residual);
    }
    return copysign(x, y);
}

/* lgamma itself writes a global. macOS declares this one only on request. */
#ifdef __APPLE__
double lgamma_r(double x, int *sign);
#endif
static inline double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}
