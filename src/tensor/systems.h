/* systems.h: linear systems that share a matrix become one, so that it is factorised once. */
#pragma once

#include "tensor/routine.h"

/* Whether the routine is a solve whose right side alone has the first axis of the batch. Not if the
 * result, of this shape, is large: only a batch can be streamed. */
bool systems_can_join(const Routine *routine, Tensor *const *inputs, const Shape *result);

/* Solves with that axis among the columns of the right side. */
Tensor *systems_join(Ctx *c, const Routine *routine, Tensor *const *inputs, const Shape *result);
