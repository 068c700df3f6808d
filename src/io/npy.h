/* npy.h: what .npz needs of .npy, beyond npy_format. */
#pragma once

#include "io/format.h"

/* Fills `header` with all that comes before the elements of `t`, as NumPy would write it. */
bool npy_make_header(Ctx *c, const Tensor *t, Text *header);

DType npy_saved_as(const Tensor *t);
