/* fourier_loops.h: the arithmetic of transforms, on dense rows of complex numbers.
 * A result may lie over its operand, unless its elements change places. */
#pragma once

#include "device/cpu/lookahead.h"
#include "device/cpu/loops.h"

enum { LEAST_SIDE = 8, LARGEST_RADIX = 255 };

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
    /* Between `count` real parts followed by as many imaginary ones, and complex numbers. */
    void (*zip)(char *out, const char *parts, int64_t count);
    void (*unzip)(char *parts, const char *in, int64_t count);

    /* These work down each column of a matrix, whose rows have `bytes`: whole cache lines. */

    /* A step of Stockham's transform of `radix * rest` rows. It leaves `rest` rows that are `radix`
     * times as wide to be transformed. The radix is 2, 4, 8 or odd, and every `step`th of `roots`
     * is the next power of the root whose order is the number of rows. It gives `ahead` a turn for
     * each cache line of `rest` rows. */
    void (*butterflies)(char *out, const char *in, int radix, int64_t rest, int64_t bytes,
                        const char *roots, int64_t step, Lookahead *ahead);
    /* As untangle, in place, for all of `half + 1` rows. The turns are the roots, times `quarter`
     * times i: -1 from the transform of pairs, and 1 back to it. */
    void (*untangle_columns)(char *rows, int64_t half, int64_t bytes, const char *roots,
                             int quarter, double scale);
} FourierLoops;
