/* statistics.h: the figures that summarise an array, computed without storing anything. */
#pragma once

#include "tensor/tensor.h"

enum { HISTOGRAM_BINS = 10 };

typedef struct {
    int64_t nans, infinities, finite;
    /* Of the finite elements, if there are any; of their magnitudes, if they are complex. */
    DType dtype; /* of min and max */
    Scalar min, max;
    double mean, std;
} Statistics;

bool statistics_of(Ctx *c, Tensor *t, Statistics *result);

/* Counts of the finite elements, in equal bins from the least to the greatest. Integers that span
 * fewer than all the bins get one each. */
typedef struct {
    int bins; /* 0 if no element is finite */
    int64_t counts[HISTOGRAM_BINS];
} Histogram;

bool histogram_of(Ctx *c, Tensor *t, const Statistics *of, Histogram *result);
