/* rules.h: the arithmetic on changes that forward and reverse mode share. */
#pragma once

#include "transform/transform.h"

/* Whether derivatives pass between a node and its ith input. */
static inline bool passes_derivatives(const Trace *trace, const Origin *origin, int i) {
    return trace_has(trace, origin->inputs[i]) && (i == 1 || !origin_is_alias(origin));
}

/* Of the reductions and scans, only sums have rules. */
static inline bool is_other_fold(const Origin *origin) {
    return (origin->kind == NODE_REDUCE || origin->kind == NODE_SCAN) && origin->fold != FOLD_SUM;
}

/* `change` times a slope of a MAP node, or times its conjugate. Where `change` is zero, so is the
 * result, whatever the slope. NULL with no error if the slope is zero everywhere. */
Tensor *along_slope(Ctx *c, const Slopes *slopes, const Origin *origin, int operand, Tensor *change,
                    bool conjugated);

/* Always NULL. */
void *refuse_derivative(Ctx *c, const Origin *origin);

Tensor *conjugate(Ctx *c, Tensor *t); /* `t` itself if it is real */

/* `t`, with zeros where `keep` is false. Takes `keep`. */
Tensor *zero_unless(Ctx *c, Tensor *keep, Tensor *t);

/* `t`, with zeros for its NaNs and infinities where `matters` is false. Takes `matters`. */
Tensor *finite_unless(Ctx *c, Tensor *matters, Tensor *t);

/* Takes `term`, and adds it to *total, which may be NULL. */
bool add_term(Ctx *c, Tensor **total, Tensor *term);
