/* listing.h: the devices that this machine has. */
#pragma once

#include "tensor/tensor.h"

/* Visits each device that opens, with a line that describes it; and each driver that has none, as
 * NULL with its name and the reason. Stops when `visit` gives false. */
typedef bool DeviceVisit(Ctx *c, void *state, const Site *site, const char *line);
bool devices_visit(Ctx *c, DeviceVisit *visit, void *state);
