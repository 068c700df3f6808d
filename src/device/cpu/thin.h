/* thin.h: products of a few rows and a large matrix, whose time goes to reading that matrix.
 * It is read once, as it lies: f32, f16 or bf16, aligned or not, dense along either axis.
 * The order of each sum depends on the sizes alone, so threads never change a bit. */
#pragma once

#include "device/cpu/loops.h"

enum {
    THIN_ROWS = 32,
    THIN_PAD = 64, /* the loops take rows of x and of sums that are padded to a multiple of this */
};

/* sums = x @ w, for f32 x [m, k] and sums [m, n]. The padding of x is zero. */
typedef void ThinProduct(Plane sums, Plane x, Plane w, int m, int k, int n);

/* For one dtype of w. */
typedef struct ThinLoops {
    ThinProduct *along_rows, *along_columns; /* whichever of w are dense */
    void (*add)(float *total, const float *terms, int64_t count);
} ThinLoops;
