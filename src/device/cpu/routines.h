/* routines.h: the CPU's way of doing each routine. */
#pragma once

#include "device/work.h"

#define ROUTINE(name, ...) bool cpu_##name(Ctx *c, const Work *work);
#include "tensor/routines.def"
