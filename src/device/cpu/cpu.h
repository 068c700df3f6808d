/* cpu.h: the CPU device. TNS_ISA in the environment forces an instruction set. */
#pragma once

#include "base/text.h"
#include "device/device.h"

extern const Device cpu_device;
bool cpu_open(Ctx *c);

/* The elements that a kernel works on before it gets machine code of its own. Tests lower it. */
extern int64_t cpu_native_after;

/* The instruction sets that this machine has, lowest first; NULL past the last. */
const char *cpu_isa_name(int i);

/* One line: the instruction set, the threads and the BLAS in use. */
bool cpu_describe(Ctx *c, Text *line);
