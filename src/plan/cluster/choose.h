/* choose.h: how the leader would share out the work of one node. Choosing computes nothing. */
#pragma once

#include "plan/cluster/stage.h"

/* Bytes from which an array is split, and below which every peer is simply given it. */
size_t least_split(void);

/* What lies below a node. */
typedef struct {
    bool is_worth_sharing;
    Tensor *foreign; /* unless NULL, a feed that has to arrive before any of it can be shared */
} Census;
bool take_census(Ctx *c, Tensor *t, Census *census);

/* Plans a stage for `t`, which merges if `t` runs along the axis that is best shared out. If
 * `*needed` is set, that has to be computed first; it is `t` itself if `t` cannot be cut at all.
 * `writes` allows only the plain kind. Start from (Stage){0}, and end with choice_free. */
bool choose_stage(Ctx *c, Stage *stage, Tensor *t, bool writes, Tensor **needed);

/* Adds to a fold the other pending ones that can ride along. */
bool invite_folds(Ctx *c, Stage *stage);

void choice_free(Stage *stage);

/* Whether a node of this kind can ever be merged. */
bool may_merge(const Tensor *t);
