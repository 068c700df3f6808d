/* large.h: the passes that compute what is too large to compute at once. See pass.h.
 * Each is tried again for as long as it gives PASS_AGAIN. */
#pragma once

#include "device/kernel.h"
#include "plan/engine.h"
#include "plan/pass.h"

/* Makes `t`, which is heavy, a DATA node in memory. */
PassOutcome compute_in_parts(Ctx *c, Tensor *t);
PassOutcome fold_in_parts(Ctx *c, Tensor *t); /* if it is a reduction */

/* Makes `t` a DATA node in a spool, which is a temporary file if memory is short. */
PassOutcome spool_in_parts(Ctx *c, Tensor *t, bool heavy);

/* Writes the elements of `t` to `region` of `out`; given no buffer, makes `t` a DATA node. */
PassOutcome write_in_parts(Ctx *c, Tensor *t, Buffer *out, const Layout *region);

/* Hands on the elements of a scan along its leading axis, which goes on from `carry`. */
bool scan_onward(Ctx *c, Tensor *t, Carry *carry, Sink *sink, void *state);

/* Gives a pass the shape and the operands of a product: its axes, and then the inner one. */
void pass_over_product(Pass *pass, Tensor *t);

/* The reduction that `t` is a function of, if it should be computed first since others could share
 * its pass. Otherwise NULL. */
Tensor *fold_to_share(Tensor *t);
