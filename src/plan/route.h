/* route.h: picks the device for each piece of work: the one that its array is on, or the host, with
 * a note, for what that one lacks. These give NULL, with an error, if the host may not stand in. */
#pragma once

#include "device/device.h"

const Device *route_program(Ctx *c, const Program *program);
const Device *route_primitive(Ctx *c, const Command *command);
