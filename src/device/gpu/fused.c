#include "device/gpu/gpu.h"

const char *fused_lacks(const Gpu *gpu, const Program *program) {
    (void)gpu, (void)program;
    return "fused kernels";
}
Compiled *fused_compile(Ctx *c, Gpu *gpu, const Program *program) {
    (void)gpu, (void)program;
    return fail(c, ERR_DEVICE, "unwritten");
}
void fused_discard(Compiled *compiled) { (void)compiled; }
bool fused_launch(Ctx *c, Gpu *gpu, const Command *command) {
    (void)gpu, (void)command;
    return refuse(c, ERR_DEVICE, "unwritten");
}
