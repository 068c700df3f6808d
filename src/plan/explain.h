/* explain.h: what --explain prints. Every array that the engine stores is named on a line that
 * starts with "store", so whatever is not there never existed. */
#pragma once

#include <stdio.h>

#include "plan/fuse.h"

void explain_kernel(FILE *out, int number, const Plan *plan, bool fresh);

/* A pass. The kernels that follow are those of its first part. */
void explain_pass(FILE *out, const Shape *shape, const Shape *step, int64_t count);
void explain_result(FILE *out, const Tensor *t, bool on_disk); /* what the parts add up to */

/* For a node that is no fused kernel. */
void explain_primitive(FILE *out, int number, const Tensor *t, const char *name);

void explain_replay(FILE *out, size_t steps, size_t scratch_bytes);
