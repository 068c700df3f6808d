/* devices.h: -d, TNS_DEVICE and --devices. */
#pragma once

#include "cli/options.h"

bool devices_choose(Ctx *c, const Options *options);

/* A line for each, on standard output. */
void devices_list(Ctx *c);
