/* routines.h: the transforms of a ROUTINE node. Its derivatives come from the library's rules. */
#pragma once

#include "transform/transform.h"

/* A share of the cotangent `g` for each input, NULL where it is zero or not traced. */
bool routine_pull(Ctx *c, const Trace *trace, const Slopes *slopes, const Origin *origin, Tensor *g,
                  Tensors *shares);

/* The tangent of the result. It is NULL if it is zero, as any of `tangents` may be. */
Tensor *routine_push(Ctx *c, const Slopes *slopes, const Origin *origin, Tensor *const *tangents);

/* The node over again. Each input that has no batch in `batches` is broadcast. */
Tensor *routine_batch(Ctx *c, const Origin *origin, Tensor *const *batches);
