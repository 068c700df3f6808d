/* svd.h: the singular value decomposition. */
#pragma once

#include "device/linalg/dense.h"

/* `u` has no columns and `vh` no rows if only the values are wanted. */
typedef struct {
    char *s;
    Dense u, vh;
} Singular;

int64_t singular_room(DType dtype, int64_t m, int64_t n, int64_t width, int64_t height);

/* Takes room for the factors of `a`, which must have been scaled, and is spoilt. */
Outcome singular_factor(Desk *desk, Dense a, int width, int height, Singular *result);
