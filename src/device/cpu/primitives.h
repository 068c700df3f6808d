/* primitives.h: the CPU's way of doing each kind of command. */
#pragma once

#include "device/device.h"

Compiled *cpu_compile(Ctx *c, const Device *device, const Program *program);
void cpu_discard(Compiled *code);
bool cpu_launch(Ctx *c, Compiled *compiled, const Launch *launch);
bool cpu_scan(Ctx *c, Buffer *out, Fold fold, const Array *dense, int axis, Carry *carry);
bool cpu_gather(Ctx *c, Buffer *out, const Selection *from);
bool cpu_check(Ctx *c, const Selection *s);
bool cpu_scatter(Ctx *c, Op op, const Selection *to, const Array *values);
bool cpu_compress(Ctx *c, Buffer *out, const Array *array, const Array *dense_mask);
bool cpu_routine(Ctx *c, const Command *command);
bool cpu_matmul(Ctx *c, Buffer *out, const Array *a, const Array *b, Carry *carry);
