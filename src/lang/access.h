/* access.h: reads and assigns the parts of values: `v[key]` and `v.name`.
 * Several index items arrive as one key, a tuple. */
#pragma once

#include "lang/code.h"

Value value_index(Ctx *c, Value v, Value key);
Value value_field(Interp *interp, Value v, Symbol *symbol);

/* (*slot)[keys[0]][keys[1]]... = v. What is shared is copied first, and after a failure *slot
 * still has its value. */
bool value_assign(Ctx *c, Value *slot, const Value *keys, size_t count, Value v);

/* From a start, a stop and a step, each of which may be none. */
Value slice_from_bounds(Ctx *c, const Value *bounds);

/* Refuses anything but a string. */
bool require_field_name(Ctx *c, Value name);
