#include "plan/async.h"

#include "plan/run.h"
#include "tensor/trace.h"

/* A capture has to see each command run, and a profile to time it. A check has none. */
static bool may_defer(const Ctx *c) { return !trace_is_capturing() && !c->profile && !c->guesses; }

bool async_start(Ctx *c, Tensor **tensors, size_t count) {
    Engine *engine = c->engine;
    if (may_defer(c) && !engine->queue) engine->queue = queue_new(c, engine->device);
    if (failed(c) || (engine->queue && !queue_begin_batch(c, engine->queue))) return false;
    engine->deferring = engine->queue && may_defer(c);
    bool ok = tensor_keep_all(c, tensors, count);
    engine->deferring = false;
    return ok;
}

bool async_finish_buffer(Ctx *c, const Buffer *buffer) {
    return queue_await(c, c->engine->queue, buffer);
}

bool async_join(Ctx *c) { return !c->engine->queue || queue_join(c, c->engine->queue); }

bool async_poll(Ctx *c) { return !c->engine->queue || queue_poll(c, c->engine->queue); }
