/* convert.h: the conversions that C lacks or leaves undefined. Free of branches where it
 * matters, so that the cast loops vectorise; single elements go through the same code. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

/* A float to the integer type T, whose range is [low, high]; NaN gives 0. As a float, `high` may
 * round up to the first value out of range, so it is compared inclusively. */
#define SATURATE(T, low, high, x)               \
    ((x) != (x)                     ? (T)0      \
     : (x) <= (low)                 ? (T)(low)  \
     : (x) >= (__typeof__(x))(high) ? (T)(high) \
                                    : (T)(x))

static inline uint32_t float_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline float float_from_bits(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* The floats with fewer exponent bits than f32 differ only in their sizes, and in which of their
 * top codes are not numbers. These two deal in magnitudes, as if every code were one. */

static inline uint32_t widen_magnitude(uint32_t code, int fraction_bits, int bias) {
    uint32_t normal = (code << (23 - fraction_bits)) + ((127U - bias) << 23);
    float least = float_from_bits((128U - bias - fraction_bits) << 23);
    return code >> fraction_bits ? normal : float_bits((float)(int32_t)code * least);
}

/* Rounds to nearest, ties to even. What lies beyond the code `top` gives that, as NaN does. */
static inline uint32_t round_magnitude(float x, int fraction_bits, int bias, int32_t top) {
    int32_t bits = (int32_t)(float_bits(x) & 0x7fffffffU), dropped = 23 - fraction_bits;
    /* Floats near this one are as far apart as the subnormals, so adding it does the rounding. */
    float shifter = float_from_bits((128U - bias + dropped) << 23);
    int32_t subnormal = (int32_t)(float_bits(fabsf(x) + shifter) - float_bits(shifter));
    int32_t rebased = bits - ((127 - bias) << 23);
    int32_t normal = (rebased + (1 << (dropped - 1)) - 1 + (rebased >> dropped & 1)) >> dropped;
    int32_t code = rebased < 1 << 23 ? subnormal : normal;
    return (uint32_t)(code < top ? code : top);
}

static inline float half_to_float(uint16_t half) {
    uint32_t code = half & 0x7fffU;
    uint32_t bits = code < 0x7c00 ? widen_magnitude(code, 10, 15) : code << 13 | 0x7f800000U;
    return float_from_bits(bits | (half & 0x8000U) << 16);
}

static inline uint16_t half_from_float(float x) {
    uint32_t nan = x != x ? 0x200 | (float_bits(x) >> 13 & 0x3ff) : 0;
    return (uint16_t)(round_magnitude(x, 10, 15, 0x7c00) | nan | (float_bits(x) >> 16 & 0x8000));
}

static inline float bfloat_to_float(uint16_t code) { return float_from_bits((uint32_t)code << 16); }

static inline uint16_t bfloat_from_float(float x) {
    uint32_t bits = float_bits(x), nan = (bits & 0x80000000U) | 0x7fc00000U;
    return (uint16_t)((x != x ? nan : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static inline float e5m2_to_float(uint8_t code) { return half_to_float((uint16_t)(code << 8)); }

static inline uint8_t e5m2_from_float(float x) {
    return (uint8_t)(round_magnitude(x, 2, 15, 0x7c) | (x != x ? 2 : 0) |
                     (float_bits(x) >> 24 & 0x80));
}

/* It has no infinity: what overflows becomes NaN. */
static inline float e4m3_to_float(uint8_t byte) {
    uint32_t code = byte & 0x7fU;
    uint32_t bits = code == 0x7f ? 0x7fc00000U : widen_magnitude(code, 3, 7);
    return float_from_bits(bits | (byte & 0x80U) << 24);
}

static inline uint8_t e4m3_from_float(float x) {
    return (uint8_t)(round_magnitude(x, 3, 7, 0x7f) | (float_bits(x) >> 24 & 0x80));
}

/* It has only numbers. As in ml_dtypes it saturates, and NaN gives the zero of the other sign. */
static inline float e2m1_to_float(uint8_t code) {
    return float_from_bits(widen_magnitude(code & 7U, 1, 1) | (code & 8U) << 28);
}

static inline uint8_t e2m1_from_float(float x) {
    uint32_t sign = float_bits(x) >> 28 & 8;
    return (uint8_t)(x != x ? sign ^ 8 : round_magnitude(x, 1, 1, 7) | sign);
}

/* X(dtype, the stem of its two conversions, the member of a Scalar that holds it) */
// clang-format off
#define EACH_NARROW_FLOAT(X)                      \
    X(F16, half, u16)   X(BF16, bfloat, u16)      \
    X(F8E5M2, e5m2, u8) X(F8E4M3, e4m3, u8) X(F4E2M1, e2m1, u8)
// clang-format on

static inline int8_t nibble_to_signed(uint8_t nibble) { return (int8_t)((nibble ^ 8) - 8); }

/* Rounds to odd: an inexact result never looks like a tie to a second, coarser rounding. */
static inline float float_to_round_again(double x) {
    float nearest = (float)x;
    uint32_t toward_zero = float_bits(nearest) - (fabs((double)nearest) > fabs(x));
    return float_from_bits(toward_zero | ((double)nearest != x));
}

/* NumPy rounds a double to f16 once. ml_dtypes takes it to the other narrow floats through f32. */
static inline uint16_t half_from_double(double x) {
    return half_from_float(float_to_round_again(x));
}
