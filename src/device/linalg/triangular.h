/* triangular.h: substitution. */
#pragma once

#include "device/linalg/dense.h"

/* b = inv(a) @ b. `how` has three letters, as for BLAS: the triangle (U or L), a as it is or its
 * conjugate transpose (N or C), and a diagonal as it is or of ones (N or U). */
void substitute(const char *how, Dense a, Dense b);

/* The same, sharing out the columns. */
bool substitute_all(Desk desk, const char *how, Dense a, Dense b);

bool has_zero_on_diagonal(Dense a);
