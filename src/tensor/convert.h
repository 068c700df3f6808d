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

static inline float half_to_float(uint16_t half) {
    uint32_t magnitude = half & 0x7fffU;
    uint32_t normal = (magnitude << 13) + ((127U - 15) << 23);
    uint32_t special = magnitude << 13 | 0x7f800000U;
    uint32_t subnormal = float_bits((float)(int32_t)magnitude * 0x1p-24F);
    uint32_t bits = magnitude < 0x400 ? subnormal : magnitude < 0x7c00 ? normal : special;
    return float_from_bits(bits | (half & 0x8000U) << 16);
}

static inline uint16_t half_from_float(float x) {
    uint32_t magnitude = float_bits(x) & 0x7fffffffU;
    /* Floats near 0.5 are 2^-24 apart, as subnormal halves are: the addition does the rounding. */
    uint32_t subnormal = float_bits(float_from_bits(magnitude) + 0.5F) - float_bits(0.5F);
    uint32_t normal = (magnitude - ((127U - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint32_t special = magnitude > 0x7f800000U ? 0x7e00 | (magnitude >> 13 & 0x3ff) : 0x7c00;
    uint32_t half = magnitude < (127U - 14) << 23   ? subnormal
                    : magnitude < (127U + 16) << 23 ? normal
                                                    : special;
    return (uint16_t)(half | (float_bits(x) >> 16 & 0x8000));
}

/* Rounds to odd: an inexact result never looks like a tie to a second, coarser rounding. */
static inline float float_to_round_again(double x) {
    float nearest = (float)x;
    uint32_t toward_zero = float_bits(nearest) - (fabs((double)nearest) > fabs(x));
    return float_from_bits(toward_zero | ((double)nearest != x));
}

static inline uint16_t half_from_double(double x) {
    return half_from_float(float_to_round_again(x));
}
