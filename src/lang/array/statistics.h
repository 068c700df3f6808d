/* statistics.h: the figures that summarise an array, computed without storing anything. */
#pragma once

#include "tensor/tensor.h"

typedef struct {
    int64_t nans, infinities, finite;
    /* Of the finite elements, if there are any; of their magnitudes, if they are complex. */
    DType dtype; /* of min and max */
    Scalar min, max;
    double mean, std;
} Statistics;

bool statistics_of(Ctx *c, Tensor *t, Statistics *result);
