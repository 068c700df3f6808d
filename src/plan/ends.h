/* ends.h: the ends of an array's axes, which is what is shown of a large one. */
#pragma once

#include "tensor/tensor.h"

typedef struct {
    int64_t head, tail; /* how many items, from the start and from the end */
} Ends;

/* A tensor with those elements in row-major order, in some shape. `ends` has one for each axis, and
 * a tail is 0 or as long as its head. Computing the result computes as little else as it can. */
Tensor *tensor_ends(Ctx *c, Tensor *t, const Ends *ends);
