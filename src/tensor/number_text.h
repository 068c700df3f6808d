/* number_text.h: one element as text. Safe on any thread. */
#pragma once

#include "tensor/dtype.h"

enum { NUMBER_TEXT_MAX = 72 }; /* bytes that `out` must have room for */

typedef enum {
    DIGITS_EXACT, /* the fewest that read back as the same value of its type: 0.1, 2.0, 1e+16 */
    DIGITS_SIX,   /* at most six significant ones, as %g has them: 0.346574, 2, 1e+06 */
} Digits;

/* Writes `element`, which may be unaligned, and a NUL; gives the length. Integers keep every
 * digit; the rest look like true, nan, -inf and 1.5-2.0j. */
size_t number_text(char *out, DType dtype, const void *element, Digits digits);

/* The same with DIGITS_EXACT, for long runs: it gives the end, and may leave out the NUL. */
char *number_put(char *out, DType dtype, const void *element);
