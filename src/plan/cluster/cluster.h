/* cluster.h: computing with the other processes of an MPI job.
 * Only the leader runs the program, so nothing that a program does can put the peers out of step.
 * When its engine meets a large graph, it makes stages of that for all to do: see stage.h. */
#pragma once

#include "plan/cluster/link.h"
#include "plan/engine.h"

/* For the other peers, until the leader calls cluster_dismiss. */
void cluster_serve(Ctx *c);
void cluster_dismiss(Ctx *c);

/* A launcher passes it on slowly, and only to one rank. Always false. */
bool cluster_refuse_stdin(Ctx *c);

/* Whether `t` may be work for the peers. If so, the engine leaves it to the following. */
bool cluster_may_share(const Ctx *c, const Tensor *t);
static inline bool cluster_wants(const Ctx *c, const Tensor *t) {
    return seat.count > 1 && cluster_may_share(c, t);
}

bool cluster_materialise(Ctx *c, Tensor *t);
bool cluster_store(Ctx *c, Tensor *t); /* as tensor_store */
bool cluster_drain(Ctx *c, Tensor *t, Sink *sink, void *state);

/* Computes what the elements of `t` have in common, and says whether the peers should write them.
 * If so, cluster_write has them do that, in a file that exists. */
bool cluster_prepare_to_write(Ctx *c, Tensor *t, bool *is_shared);
bool cluster_write(Ctx *c, Tensor *t, const char *path, uint64_t offset);
