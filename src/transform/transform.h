/* transform.h: derivatives and batching, as rewrites of a stopped trace.
 * They read no values and build ordinary lazy nodes, so what they give fuses, streams, runs on any
 * device, and is recorded in turn by the traces that are still open. A new node takes the place in
 * the program of the one that it comes from.
 *
 * Each fills an empty list of results, which the caller frees either way. */
#pragma once

#include "tensor/trace.h"

/* What is written in tns. */
typedef struct {
    /* A slope of ops.def: that of a MAP node for one of its operands. */
    Tensor *(*slope)(Ctx *c, void *state, const Origin *origin, int operand);
    /* The PULL or PUSH of routines.def, for a ROUTINE node. `moving` has a bit for each input that
     * changes. It puts what is not zero in `results`, which is blank. */
    bool (*rule)(Ctx *c, void *state, const Origin *origin, unsigned rule, unsigned moving,
                 const Tensors *changes, Tensors *results);
    void *state;
} Slopes;

/* For each input of the trace, the gradient that the outputs' cotangents give it. For complex
 * numbers that is, as in PyTorch, the direction of steepest ascent. A cotangent may be NULL. */
bool transform_reverse(Ctx *c, const Trace *trace, const Slopes *slopes, const Tensors *outputs,
                       const Tensors *cotangents, Tensors *results);

/* For each output, its change along the inputs' tangents. A tangent may be NULL. */
bool transform_forward(Ctx *c, const Trace *trace, const Slopes *slopes, const Tensors *outputs,
                       const Tensors *tangents, Tensors *results);

/* The outputs for `size` values of the inputs at once. `batches` and the results have that as a
 * new first axis. */
bool transform_batch(Ctx *c, const Trace *trace, int64_t size, const Tensors *outputs,
                     const Tensors *batches, Tensors *results);

/* For each output in turn, its Jacobian for each input. All are real. */
bool transform_jacobian(Ctx *c, const Trace *trace, const Slopes *slopes, const Tensors *outputs,
                        Tensors *results);
