#include "device/command.h"

#include <string.h>

#include "base/memory.h"
#include "device/device.h"
#include "device/work.h"
#include "tensor/mirror.h"

void kernel_release(Kernel *kernel) {
    if (!kernel || --kernel->refs) return;
    kernel->device->discard(kernel->compiled);
    mem_free(kernel);
}

Selection command_selection(const Command *command) {
    int first = command->kind == COMMAND_SCATTER;
    return (Selection){command->arrays[first], command->axis, command->count - first - 1,
                       command->arrays + first + 1};
}

Work command_work(const Command *command) {
    Work work = *command->work;
    work.count = command->count;
    work.in = command->arrays;
    work.out.buffer = command->out;
    return work;
}

static bool bring_home(Ctx *c, const Command *command) {
    for (int i = 0; i < command->count; i++) {
        const Buffer *buffer = command->arrays[i].buffer;
        if (buffer && !(command_writes(command, i) ? buffer_claim : buffer_fetch)(c, buffer))
            return false;
    }
    return !command->out || buffer_claim(c, command->out);
}

bool command_execute(Ctx *c, const Command *command) {
    const Device *device = command->device;
    bool is_host = device_is_host(device);
    if (is_host && devices_are_open() && !bring_home(c, command)) return false;
    bool ok =
        device->run(c, command) && (is_host || !c->profile || device->settle(c, device, true));
    if (c->profile && command->kernel)
        profile_share_out(c->profile, command->shares, command->share_count);
    return ok;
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
        union {
            Launch launch;
            Work work;
        };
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
    if (command->work) copy->command.work = memcpy(&copy->work, command->work, sizeof(Work));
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
