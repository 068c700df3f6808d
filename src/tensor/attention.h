/* attention.h: the inputs and settings of the routines `attention` and `attention_back`.
 *
 * attention takes queries [L, E], keys [S, E] and values [S, V], all f32 or all f64; a mask
 * [L or 1, S or 1], which is bool or is added to the scores; and u32 seeds [L or 1, 1] for dropout.
 * It gives [L, V], or [L, V + 2] with two more numbers for each query: its *peak*, the highest of
 * its scores, and its *total*, the sum of exp(score - peak). One number would not do: beside a mask
 * of -1e9, the log of the total is rounded away. A query that sees no key gives zeros, a peak of
 * infinity and a total of 1. Derivatives treat the peak as a constant.
 *
 * attention_back takes the same; then the cotangent [L, V] of the result over the totals, the peaks
 * [L, 1], and for each query its *overlap* [L, 1]: the dot product of that and its result, less the
 * cotangent of its total. It gives the cotangents of the queries, keys and values, end to end. */
#pragma once

#include "tensor/routine.h"

enum { QUERIES, KEYS, VALUES, MASK, SEEDS, COTANGENT, PEAKS, OVERLAPS };

enum {
    SCALE,       /* of the scores, before the mask */
    IS_MASKED,   /* if not, the mask is to be ignored */
    IS_CAUSAL,   /* query i sees keys 0 to i + FIRST_QUERY */
    FIRST_QUERY, /* the position of query 0 */
    DROPPED,     /* the share of the weights that dropout zeroes */
};

/* Dropout zeroes the weight of key j if this is below DROPPED times 2^32. The kernel of the GPU and
 * the library say the same. The mixer is Chris Wellons's lowbias32. */
static inline uint32_t dropout_draw(uint32_t seed, uint32_t j) {
    uint32_t x = seed + j * 0x9e3779b9;
    x = (x ^ x >> 16) * 0x7feb352d;
    x = (x ^ x >> 15) * 0x846ca68b;
    return x ^ x >> 16;
}
