/* fourier.h: the Fourier routines of tensor/signals.h, and their two ways with lines.
 * A real line of even length is transformed as half as many complex numbers, and one of odd length
 * is made complex. The length alone picks the way, so a line's bits never depend on the others. */
#pragma once

#include "device/cpu/fourier_loops.h"
#include "device/work.h"

typedef struct {
    const Work *work;
    DType dtype; /* the complex one */
    const FourierLoops *loops;
    int64_t size;                 /* of a complex number */
    int64_t length, taken, given; /* the elements that a line of input and of output may have */
    int64_t own;                  /* those that a line of input has */
    int64_t points;               /* the complex numbers that are transformed */
    int sign;
    double scale;
    bool from_real, to_real, is_paired;
    bool is_large; /* the result is better written past the caches */
    /* The lines lie in ranks of `across`, evenly spaced along the batch's `axis`, or -1. */
    int axis;
    int64_t across;
} Fourier;

/* Neighbouring lines of one rank. */
typedef struct {
    Plane source, target;
    int64_t count;
} LineGroup;

/* With each rank cut into groups of `most` lines. */
int64_t fourier_group_count(const Fourier *f, int64_t most);
LineGroup fourier_group(const Fourier *f, int64_t most, int64_t index);

bool fourier_suits_lanes(int64_t points);
bool fourier_in_lanes(Ctx *c, const Fourier *f);
/* For each item of the batch, `first` on its rows and then `second` on the columns of those. */
bool fourier_planes_in_lanes(Ctx *c, const Fourier *first, const Fourier *second);
bool fourier_by_rows(Ctx *c, const Fourier *f);
