/* fftw.h: FFTW, opened on first use, for short complex transforms.
 * Plans are estimated, never timed, so a length always gets the same one. */
#pragma once

#include "base/context.h"
#include "tensor/dtype.h"

enum { FFTW_ALIGNMENT = 16 };

/* Any thread may run it, from one aligned array into another. It leaves the first as it was. */
typedef struct {
    void (*execute)(void *plan, const void *in, void *out);
    void *plan;
} Fftw;

/* For the thread that has the device. The last few plans stay valid. */
bool fftw_prepare(Ctx *c, DType dtype, int length, int sign, Fftw *fftw);
