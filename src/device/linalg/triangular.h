/* triangular.h: substitution. */
#pragma once

#include "device/linalg/dense.h"

/* For a factorisation into triangles. A wider one makes better products, but is one thread's. */
static inline int panel_width(int order) {
    return order < 300 ? 32 : order < 1200 ? 64 : order < 3000 ? 96 : 192;
}

/* b = inv(a) @ b. `how` has three letters, as for BLAS: the triangle (U or L), a as it is or its
 * conjugate transpose (N or C), and a diagonal as it is or of ones (N or U). */
void substitute(const char *how, Dense a, Dense b);

/* The same, sharing out the columns. */
bool substitute_all(Desk desk, const char *how, Dense a, Dense b);

bool has_zero_on_diagonal(Dense a);
