/* rules.h: what the transforms share. */
#pragma once

#include "transform/transform.h"

/* Whether derivatives pass between a node and its ith input. */
static inline bool passes_derivatives(const Trace *trace, const Origin *origin, int i) {
    return trace_has(trace, origin->inputs[i]) && (i == 1 || !origin_is_alias(origin));
}

/* `change` times a slope of a MAP node, or times its conjugate. Where `change` is zero, so is the
 * result, whatever the slope. NULL with no error if the slope is zero everywhere. */
Tensor *along_slope(Ctx *c, const Slopes *slopes, const Origin *origin, int operand, Tensor *change,
                    bool conjugated);

void *refuse_derivative(Ctx *c, const Origin *origin);

Tensor *conjugate(Ctx *c, Tensor *t); /* `t` itself if it is real */

/* `t`, with zeros where `keep` is false. Takes `keep`. */
Tensor *zero_unless(Ctx *c, Tensor *keep, Tensor *t);

/* `t`, with zeros for its NaNs and infinities where `matters` is false. Takes `matters`. */
Tensor *finite_unless(Ctx *c, Tensor *matters, Tensor *t);

/* Takes `term`, and adds it to *total, which may be NULL. */
bool add_term(Ctx *c, Tensor **total, Tensor *term);

/* Gives a node its counterpart, from those of its inputs: NULL for the ones that have none. It may
 * give NULL too. */
typedef Tensor *Counterpart(Ctx *c, const void *state, const Origin *origin, Tensor *const *inputs);

typedef struct {
    const Trace *trace;
    bool of_derivatives; /* so it follows only the inputs that pass them */
    Counterpart *rule;
    const void *state;
} Sweep;

/* Carries counterparts of the trace's inputs to the outputs, by way of the nodes that those need.
 */
bool sweep(Ctx *c, const Sweep *s, const Tensors *seeds, const Tensors *outputs, Tensors *results);
