/* fourier_loops.h: the arithmetic around FFTW's transforms, on dense rows of complex numbers.
 * A result may lie over its operand. */
#pragma once

#include "device/cpu/loops.h"

enum { LEAST_SIDE = 8 };

typedef struct {
    double re, im;
} Factor;

typedef struct FourierLoops {
    /* out = a * (b * factor), with the conjugate of `a` if so asked. */
    void (*multiply)(char *out, const char *a, bool conjugate, const char *b, Factor factor,
                     int64_t count);
    /* Multiplies the real parts by factor.re, and the imaginary ones by factor.im. */
    void (*scale)(char *out, const char *a, Factor factor, int64_t count);
    /* For `count` places k from `first`, with a = in[k], b = conj(in[half - k]) and
     * d = (a - b) * turns[k - first] * factor, out[k] is scale * (a + b + d) and out[half - k] is
     * scale * conj(a + b - d). That takes the transform of real numbers, paired as complex ones, to
     * their own transform; and with the opposite turns, back. */
    void (*untangle)(char *out, const char *in, int64_t half, int64_t first, int64_t count,
                     const char *turns, Factor factor, double scale);
    /* Copies from dense columns to dense rows, with at least LEAST_SIDE of each. */
    void (*transpose)(Plane to, Plane from, int64_t rows, int64_t columns);
} FourierLoops;
