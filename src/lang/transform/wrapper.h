/* wrapper.h: the functions that grad, vmap and compile give.
 * A wrapper holds the arguments of the built-in that made it, of which the first is the function
 * that it wraps. It binds no parameters: it gets its arguments as they were written. */
#pragma once

#include "lang/call.h"

typedef struct Wrapper {
    Value (*call)(Interp *interp, Function *self, const Arguments *args);
    void (*drop)(void *state); /* NULL if it never sets self->state */
} Wrapper;

/* For the `run` of a built-in: a wrapper that holds its first `count` arguments. */
Value wrap(Ctx *c, const Call *call, const Wrapper *wrapper, size_t count);

bool require_function(Ctx *c, Value v);

/* Calls the wrapped function, with a tuple in place of the positional arguments. */
Value call_wrapped(Interp *interp, const Function *self, Value positional, const Arguments *args);

/* Puts the wrapper's name before an error of its own. Gives FAILURE. */
Value wrapper_failure(Ctx *c, const Function *self);

/* A Change that makes arrays of numbers and ranges. */
Value leaf_as_array(Ctx *c, void *state, Value leaf);

extern const Builtin derivative_builtins[], vmap_builtins[], compile_builtins[];
