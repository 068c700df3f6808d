#include "device/cpu/routines.h"

#include "device/cpu/primitives.h"

bool cpu_routine(Ctx *c, const Command *command) {
    static bool (*const runners[])(Ctx *, const Work *) = {
#define ROUTINE(name, ...) cpu_##name,
#include "tensor/routines.def"
    };
    Work work = command_work(command);
    return runners[work.routine.id](c, &work);
}
