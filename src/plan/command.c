#include "plan/command.h"

#include <string.h>

#include "base/memory.h"

static Selection selection_from(const Command *command, int first) {
    return (Selection){command->arrays[first], command->axis, command->count - first - 1,
                       command->arrays + first + 1};
}

static bool run_kernel(Ctx *c, const Device *device, const Command *command) {
    bool ok = device->launch(c, command->kernel->compiled, command->launch);
    if (c->profile) profile_share_out(c->profile, command->shares, command->share_count);
    return ok;
}

bool command_execute(Ctx *c, const Device *device, const Command *command) {
    const Array *in = command->arrays;
    Buffer *out = command->out;
    switch (command->kind) {
    case COMMAND_LAUNCH: return run_kernel(c, device, command);
    case COMMAND_SCAN: return device->scan(c, out, command->fold, in, command->axis, NULL);
    case COMMAND_COMPRESS: return device->compress(c, out, &in[0], &in[1]);
    case COMMAND_MATMUL: return device->matmul(c, out, &in[0], &in[1], NULL);
    default: break;
    }
    bool scatters = command->kind == COMMAND_SCATTER;
    Selection selection = selection_from(command, scatters);
    return command->kind == COMMAND_GATHER
               ? device->gather(c, out, &selection)
               : device->scatter(c, &selection, scatters ? in : NULL, command->adds);
}

bool command_writes(const Command *command, int i) {
    if (command->kind == COMMAND_SCATTER) return i == 1;
    const Kernel *kernel = command->kernel;
    for (int at = 0; kernel && at < kernel->count; at++)
        if (kernel->steps[at].kind == STEP_STORE && kernel->steps[at].slot == i) return true;
    return false;
}

Command *command_copy(Ctx *c, const Command *command) {
    typedef struct {
        Command command;
        Launch launch;
        Array arrays[]; /* then the constants, then the shares */
    } Copy;
    size_t arrays = (size_t)command->count * sizeof(Array);
    size_t constants =
        command->launch ? (size_t)command->launch->constant_count * sizeof(Scalar) : 0;
    size_t shares = (size_t)command->share_count * sizeof(Share);
    Copy *copy = mem_alloc(c, sizeof *copy + arrays + constants + shares);
    if (!copy) return NULL;
    copy->command = *command;
    copy->command.arrays = memcpy(copy->arrays, command->arrays, arrays);
    copy->command.constant_sources = NULL;
    copy->command.span = c->here;
    if (shares)
        copy->command.shares =
            memcpy((char *)copy->arrays + arrays + constants, command->shares, shares);
    if (command->launch) {
        copy->launch = *command->launch;
        copy->launch.operands = copy->arrays;
        copy->launch.constants =
            memcpy(copy->arrays + command->count, command->launch->constants, constants);
        copy->command.launch = &copy->launch;
        command->kernel->refs++;
    }
    return &copy->command;
}

void command_free(Command *copy) {
    if (copy) kernel_release(copy->kernel);
    mem_free(copy);
}
