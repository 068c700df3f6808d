#include "device/gpu/gpu.h"

bool gpu_scan(Ctx *c, Gpu *gpu, const Command *command) {
    (void)gpu;
    Command own = *command;
    own.device = host_device();
    return command_execute(c, &own);
}
