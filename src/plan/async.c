#include "plan/async.h"

#include "plan/run.h"
#include "tensor/trace.h"

/* A capture has to see each command run, and a profile to time it. A check has none, and other
 * devices have queues of their own. */
static bool may_defer(const Ctx *c) {
    return !devices_are_open() && !trace_is_capturing() && !c->profile && !c->guesses;
}

bool async_start(Ctx *c, Tensor **tensors, size_t count) {
    Engine *engine = c->engine;
    if (may_defer(c) && !engine->queue) engine->queue = queue_new(c);
    if (failed(c) || (engine->queue && !queue_begin_batch(c, engine->queue))) return false;
    engine->deferring = engine->queue && may_defer(c);
    bool ok = tensor_keep_all(c, tensors, count) && devices_settle(c, false);
    engine->deferring = false;
    return ok;
}

bool async_wait(Ctx *c, Tensor **tensors, size_t count) {
    return tensor_keep_all(c, tensors, count) && devices_settle(c, true);
}

bool async_finish_buffer(Ctx *c, const Buffer *buffer) {
    return queue_await(c, c->engine->queue, buffer);
}

bool async_join(Ctx *c) { return !c->engine->queue || queue_join(c, c->engine->queue); }

bool async_poll(Ctx *c) { return !c->engine->queue || queue_poll(c, c->engine->queue); }
