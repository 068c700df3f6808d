/* condense.h: reduces a real matrix to two diagonals, which have its spectrum.
 * Half of LAPACK's way is products with vectors, on one thread. Here each step is one pass over
 * the matrix, in which every thread keeps to the same columns, and so to its own cache. */
#pragma once

#include "device/linalg/qr.h"

typedef struct {
    char *diagonal, *beside;
    Reflectors left;  /* not of a symmetric matrix */
    Reflectors right; /* these pass over the first column */
} Condensed;

/* Whether this is the best way for such a matrix, which has no more columns than rows. */
bool condense_suits(DType dtype, int64_t columns);

int64_t condense_room(int64_t rows, int64_t columns, bool keeps_reflectors);

/* `a` must have been scaled, and is spoilt. Of a symmetric one, it reads the lower triangle. */
bool condense(Desk *desk, Dense a, bool is_symmetric, bool keeps_reflectors, Condensed *result);
