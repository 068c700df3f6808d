/* roots.h: the powers of exp(sign * 2 pi i / order), each the product of entries of two short
 * tables. */
#pragma once

#include "device/cpu/fourier_loops.h"

typedef struct {
    int shift;
    Factor *fine, *coarse;
} Roots;

bool roots_make(Ctx *c, Roots *roots, int64_t order, int sign);
void roots_free(Roots *roots);

/* For a power below the order. */
static inline Factor root(const Roots *roots, int64_t power) {
    Factor a = roots->coarse[power >> roots->shift];
    Factor b = roots->fine[power & (((int64_t)1 << roots->shift) - 1)];
    return (Factor){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* Elements of a row of c64 or c128. */

static inline Factor factor_at(DType dtype, const void *row, int64_t i) {
    const float *parts = row;
    return dtype == DT_C64 ? (Factor){parts[2 * i], parts[2 * i + 1]} : ((const Factor *)row)[i];
}

static inline void factor_put(DType dtype, void *row, int64_t i, Factor f) {
    if (dtype == DT_C64) {
        ((float *)row)[2 * i] = (float)f.re;
        ((float *)row)[2 * i + 1] = (float)f.im;
    } else {
        ((Factor *)row)[i] = f;
    }
}
