/* sites.h: keeps a program from mixing devices.
 * To the graph, an array that has not been moved goes with whatever it meets, so the library can
 * make what it needs. To a program it is on the usual device, so its own operations are checked
 * here. */
#pragma once

#include "lang/value.h"

/* Whether the arrays among the operands, and in their tuples and records, are on one device.
 * Scalars and empty arrays go to the others, and may be replaced for that; with `indices_go`, so do
 * integers and bools that have not been moved. */
bool require_one_site(Ctx *c, Value *operands, size_t count, bool indices_go);
