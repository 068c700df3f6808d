/* devices.h: -d, TNS_DEVICE and --devices. */
#pragma once

#include "base/context.h"

/* `option` is the value of -d, or NULL. */
bool devices_choose(Ctx *c, const char *option);

/* A line for each, on standard output. */
void devices_list(Ctx *c);
