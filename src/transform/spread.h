/* spread.h: the transposes of the nodes that pick elements.
 * Each adds a cotangent `g` to *total, which belongs to `source` and is NULL while it is zero. It
 * touches only the places that were picked, so a loop over an array's rows takes linear time. */
#pragma once

#include "tensor/tensor.h"

bool spread_view(Ctx *c, Tensor **total, const Tensor *source, Layout region, Tensor *g);

bool spread_gather(Ctx *c, Tensor **total, const Tensor *source, int axis, Tensor *const *indices,
                   int count, Tensor *g);

bool spread_compress(Ctx *c, Tensor **total, const Tensor *source, Tensor *mask, Tensor *g);
