/* attention.h: the inputs and settings of the routines `attention` and `attention_back`.
 *
 * attention takes queries [L, E], keys [S, E] and values [S, V], all f32 or all f64; a mask
 * [L or 1, S or 1], which is bool or is added to the scores; and u32 seeds [L or 1, 1] for dropout.
 * It gives [L, V], or [L, V + 1] with each query's *level* last: the log of the sum of the
 * exponentials of its scores. A query that sees no key gives zeros, and a level of infinity.
 *
 * attention_back takes the same, then that longer result and its cotangent. It gives the
 * cotangents of the queries, the keys and the values, flat and end to end. */
#pragma once

#include "tensor/routine.h"

enum { QUERIES, KEYS, VALUES, MASK, SEEDS, ATTENDED, COTANGENT };

enum {
    SCALE,       /* of the scores, before the mask */
    IS_MASKED,   /* if not, the mask is to be ignored */
    IS_CAUSAL,   /* query i sees keys 0 to i + FIRST_QUERY */
    FIRST_QUERY, /* the position of query 0 */
    DROPPED,     /* the share of the weights that dropout zeroes */
};
