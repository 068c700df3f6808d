/* sweep.h: the walk from a trace's inputs to its outputs, which forward mode and batching share.
 * It gives each node a *counterpart*: its tangent, or its batch. */
#pragma once

#include "tensor/trace.h"

/* Gives a node its counterpart, from those of its inputs: NULL for the ones that have none. It may
 * give NULL too. */
typedef Tensor *Counterpart(Ctx *c, const void *state, const Origin *origin, Tensor *const *inputs);

typedef struct {
    const Trace *trace;
    bool of_derivatives; /* so it follows only the inputs that pass them */
    Counterpart *rule;
    const void *state;
} Sweep;

/* Carries counterparts of the trace's inputs to the outputs, through the nodes that those need. */
bool sweep(Ctx *c, const Sweep *s, const Tensors *seeds, const Tensors *outputs, Tensors *results);
