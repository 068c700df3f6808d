/* stack.h: more room for recursion in C than the process was started with. */
#pragma once

#include "base/context.h"

/* Calls run(state) on a fresh stack, and returns when that has. False if none can be had. */
bool call_on_new_stack(Ctx *c, void *(*run)(void *state), void *state);
