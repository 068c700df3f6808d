/* dft.h: the transform of one dense row of complex numbers, of any length.
 *
 * FFTW does a short one whose prime factors are small. A long one is folded into a matrix, and
 * takes two rounds of short ones that the pool shares. One with a large prime factor is a
 * convolution, after Bluestein, and so two transforms of an easier length. The length alone picks
 * the way. */
#pragma once

#include "base/threads.h"
#include "device/cpu/fftw.h"
#include "device/cpu/roots.h"

typedef struct {
    DType dtype;
    const FourierLoops *loops;
    int64_t length, size; /* `size` is that of an element */
    int64_t padded;       /* the length that is in fact transformed */
    int64_t rows, columns;
    Fftw down, across;
    Roots turns;
    Buffer *chirp; /* if padded: the chirp, then its filter */
    /* A long one has the pool to itself. Each worker may be running a short one. */
    bool is_long;
    int workers;
    Buffer *scratch;
    int64_t scratch_each;
} Dft;

/* `count` is how many rows it will be used on. Call dft_free afterwards in any case. */
bool dft_make(Ctx *c, Dft *dft, DType dtype, int64_t length, int sign, int64_t count);
void dft_free(Dft *dft);

static inline void dft_run_short(const Dft *d, char *out, const char *in, double scale) {
    d->across.execute(d->across.plan, in, out);
    if (scale != 1) d->loops->scale(out, out, (Factor){scale, scale}, d->columns);
}

bool dft_run_in_steps(Ctx *c, const Dft *d, int worker, char *out, const char *in, double scale);

/* `out` and `in` are apart, and aligned for FFTW. Only a long one uses `c`, or can fail. */
static inline bool dft_run(Ctx *c, const Dft *d, int worker, char *out, const char *in,
                           double scale) {
    if (d->columns != d->length) return dft_run_in_steps(c, d, worker, out, in, scale);
    dft_run_short(d, out, in, scale);
    return true;
}

/* Keeps rows aligned, and those that follow one another out of the same cache sets. */
static inline int64_t dft_pitch(const Dft *dft, int64_t count) {
    return round_up(count * dft->size, 128) + 64;
}

/* Does `count` tasks of a row: on the pool if that is long, or else right here. */
static inline bool dft_share(Ctx *c, const Dft *dft, int64_t count, Task *task, void *job) {
    if (dft->is_long) return parallel_for(c, count, dft->workers, task, job);
    for (int64_t i = 0; i < count; i++) task(job, i, 0);
    return true;
}
