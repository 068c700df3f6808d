/* long_lines.h: the routines of tensor/order.h, on lines that cannot be had whole. */
#pragma once

#include "plan/pass.h"
#include "tensor/routine.h"

/* Whether `t` is such a routine. If so, no part of it can be made alone. */
bool has_long_lines(const Tensor *t);

/* Whether a pass of its own suits `t`, which is heavy, even if its lines would fit. */
bool prefers_own_pass(const Tensor *t);

/* Makes `t` a DATA node. */
PassOutcome order_in_parts(Ctx *c, Tensor *t);

/* Whether what the routine `t` knows of each line takes far less room than the line. */
bool order_condenses(const Tensor *t);

/* The topk `t` of one stretch of its lines; and the merging of one line of that, `count` long and
 * from the place `start`, into the result of all that came before. */
Tensor *topk_of_stretch(Ctx *c, const Tensor *t, Tensor *stretch);
void topk_merge(const Tensor *t, Buffer *result, int64_t line, int64_t start, const int64_t *found,
                int64_t count);

/* The rest is for the files that do that. */

PassOutcome sort_in_runs(Ctx *c, Tensor *t);
PassOutcome select_in_passes(Ctx *c, Tensor *t);
PassOutcome topk_in_parts(Ctx *c, Tensor *t);

static inline int64_t line_length(const Tensor *t) { return t->dims[t->rank - 1]; }

/* The bytes that the routine `t` takes for each element of a line. */
int64_t order_working_bytes(const Tensor *t);

/* Plans a pass that hands each line of t's first input to `take` from start to end. A pipe is kept
 * for another pass unless `is_last`. */
PassOutcome plan_lines(Ctx *c, Pass *pass, Tensor *t, bool is_last);

/* Where the lines of a box stand among all the lines. */
Layout box_lines(const Pass *pass, const Box *box);

/* Makes `t` the DATA node of `result`, unless the outcome is another than PASS_READY. */
void finish_lines(Ctx *c, Tensor *t, PassOutcome outcome, Buffer *result);
