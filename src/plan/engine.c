/* engine.c: the life of the engine, and its choice of device. */
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "plan/run.h"

bool engine_start(Ctx *c, FILE *explain) {
    Engine *engine = host_open(c) ? mem_alloc(c, sizeof *engine) : NULL;
    if (!engine) return false;
    memset(engine, 0, offsetof(Engine, plan)); /* the plan's pages stay untouched until used */
    engine->usual = engine->device = host_device();
    engine->explain = explain;
    c->engine = engine;
    return true;
}

void engine_stop(Ctx *c) {
    if (!c->engine) return;
    queue_free(c->engine->queue);
    cache_clear(&c->engine->cache);
    mem_free(c->engine);
    c->engine = NULL;
    devices_close();
    threads_stop();
    buffer_drain_pool();
}

const Site *engine_find_site(Ctx *c, const char *name) {
    const Device *device = async_join(c) ? device_find(c, name) : NULL;
    return device ? &device->site : NULL;
}

bool engine_choose(Ctx *c, const char *name, Fallback fallback) {
    const Device *device = device_find(c, name);
    if (!device) return false;
    c->engine->usual = c->engine->device = device;
    c->engine->fallback = fallback;
    if (device->memory) mem_cap_default(device->memory / 4 * 3); /* the rest is for its pool */
    if (!device_has(device, DT_F64)) dtype_avoid_f64();
    return true;
}

bool engine_switch(Ctx *c, const char *name) { return engine_choose(c, name, c->engine->fallback); }

FILE *engine_explain_to(Ctx *c, FILE *explain) {
    FILE *old = c->engine->explain;
    c->engine->explain = explain;
    c->engine->kernels = 0;
    return old;
}

const Site *engine_site_of(const Ctx *c, const Tensor *t) {
    return &(t ? device_of(c->engine, t) : c->engine->usual)->site;
}

bool engine_supports(Ctx *c, const Tensor *t) {
    const Device *device = device_of(c->engine, t);
    return device_has(device, t->dtype) ||
           refuse(c, ERR_TYPE, "cannot make %s: the device '%s' lacks %s", tensor_type(t).text,
                  device->site.name, dtype_name(t->dtype));
}
