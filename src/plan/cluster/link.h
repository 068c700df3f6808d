/* link.h: messages among the processes of an MPI job, which are called peers here, since a rank is
 * the number of an array's axes. Peer 0 is the leader.
 *
 * Each call waits. The leader's wait fails with the error of any peer that has one. After a failure
 * the peers are out of step: the link is broken, and can only be closed. */
#pragma once

#include "base/context.h"
#include "mpi/plugin.h"
#include "tensor/buffer.h"

enum { LEADER = 0, NOBODY = -1 };

extern Seat seat; /* all zeros, unless the link is open */

/* `first_core` is the lowest that this process may run on. */
void link_open(const Plugin *plugin, int first_core);

/* If the link is broken, this ends every process, and this one with `status`. */
void link_close(int status);

/* Says that this peer has failed where the others count on it. Always false. Any peer but the
 * leader passes its error on, and waits here to be ended. */
bool link_break(Ctx *c);
bool link_is_broken(void);

/* Sends and receives at once. A size of 0 means no message. */
bool link_swap(Ctx *c, int to, const void *out, size_t out_size, int from, void *in,
               size_t in_size);

static inline bool link_send(Ctx *c, int to, const void *bytes, size_t size) {
    return link_swap(c, to, bytes, size, NOBODY, NULL, 0);
}
static inline bool link_receive(Ctx *c, int from, void *bytes, size_t size) {
    return link_swap(c, NOBODY, NULL, 0, from, bytes, size);
}

/* A buffer of a size that only the sender knows. */
bool link_send_buffer(Ctx *c, int to, const Buffer *buffer);
Buffer *link_receive_buffer(Ctx *c, int from);

/* Every peer must make these calls. */
bool link_broadcast(Ctx *c, void *bytes, size_t size);            /* the leader's */
bool link_share(Ctx *c, const void *own, void *all, size_t size); /* each one's, in order */
bool link_sum(Ctx *c, uint64_t *words, size_t count);             /* word by word */

/* What this peer has sent so far, counting a message for all as one. What link_share carries is
 * bookkeeping, and is left out. */
uint64_t link_bytes_sent(void);
