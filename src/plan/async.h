/* async.h: computing in the background. The rest of the engine waits by itself wherever it has to;
 * plan/queue.h has the rules. Each of these may report the failure of earlier work. */
#pragma once

#include "tensor/tensor.h"

/* As tensor_keep_all, but returns when the work has been planned. Passes still run at once. */
bool async_start(Ctx *c, Tensor **tensors, size_t count);

/* As tensor_keep_all, but also waits for the work that it leaves in other devices' queues. */
bool async_wait(Ctx *c, Tensor **tensors, size_t count);

/* Call before reading a buffer on the host. Does nothing to one that is not awaited. */
bool async_finish_buffer(Ctx *c, const Buffer *buffer);
static inline bool async_await(Ctx *c, const Buffer *buffer) {
    return !buffer_is_awaited(buffer) || async_finish_buffer(c, buffer);
}

/* Waits for all that has been started. */
bool async_join(Ctx *c);

/* Does not wait: only reports a failure that has happened by now. */
bool async_poll(Ctx *c);
