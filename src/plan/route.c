#include "plan/route.h"

#include "device/work.h"
#include "plan/run.h"

/* `what` is a dtype or an op that the present device lacks. */
static const Device *route_around(Ctx *c, const char *what) {
    Engine *engine = c->engine;
    const char *name = engine->device->site.name;
    if (engine->fallback == FALLBACK_REFUSED) {
        fail(c, ERR_DEVICE, "the device '%s' lacks %s", name, what);
        error_hint(c, "without --no-fallback, the CPU does such work");
        return NULL;
    }
    if (engine->fallback == FALLBACK_NOTED)
        fprintf(stderr, "tns: note: the device '%s' lacks %s; such work runs on the CPU\n", name,
                what);
    engine->fallback = FALLBACK_SILENT;
    return host_device();
}

/* Whether it only converts stored numbers to a dtype that the device has. That is a part of sending
 * them, and no fallback. */
static bool only_imports(const Device *device, const Program *program) {
    for (const Step *step = program->steps; step < program->steps + program->count; step++) {
        bool reads = step->kind == STEP_LOAD || step->kind == STEP_CONSTANT;
        bool converts = step->kind == STEP_CAST || step->kind == STEP_STORE;
        if (!reads && !(converts && device_has(device, step->dtype))) return false;
    }
    return true;
}

const Device *route_program(Ctx *c, const Program *program) {
    const Device *device = c->engine->device;
    if (device_is_host(device)) return device;
    for (int i = 0; i < program->count; i++)
        if (!device_has(device, program->steps[i].dtype))
            return only_imports(device, program)
                       ? host_device()
                       : route_around(c, dtype_name(program->steps[i].dtype));
    const char *op = device->lacks(device, program);
    return op ? route_around(c, op) : device;
}

static const Device *route_routine(Ctx *c, const Command *command) {
    const Device *device = c->engine->device;
    const Work *work = command->work;
    for (int i = 0; i <= command->count; i++) {
        DType dtype = i < command->count ? command->arrays[i].dtype : work->out.dtype;
        if (!device_has(device, dtype)) return route_around(c, dtype_name(dtype));
    }
    bool has_it = !device->has_routine || device->has_routine(work);
    return has_it ? device : route_around(c, routines[work->routine.id].phrase);
}

const Device *route_primitive(Ctx *c, const Command *command) {
    if (command->work) return route_routine(c, command);
    const Device *device = c->engine->device;
    DType dtype = command->arrays[0].dtype; /* only this one may be of any type */
    return device_has(device, dtype) ? device : route_around(c, dtype_name(dtype));
}
