/* call.h: binds arguments to parameters, and calls functions of every kind. */
#pragma once

#include "lang/check/check.h"
#include "lang/machine.h"

typedef struct Arguments {
    const Value *items;
    size_t count;
    const Value *named;
    const Tuple *names; /* NULL if there are none */
} Arguments;

static inline bool is_callable(Value v) {
    return v.kind == V_FUNCTION || v.kind == V_DTYPE ||
           (v.kind == V_UNKNOWN && check_may_be_called(v));
}

static inline bool is_pure(Value v) {
    return v.kind == V_DTYPE || (v.kind == V_FUNCTION && v.function->flags & PURE);
}

/* For messages. */
static inline const char *code_title(const Code *code) { return code->name ? code->name : "fn"; }

/* Adds "f(a, b=, *rest)". */
bool code_add_signature(Ctx *c, Text *out, const Code *code);

/* A frame with every parameter set, not yet entered. */
Frame *call_bind(Interp *interp, Function *function, const Arguments *args);

/* Whether entering that frame is all that is left to do: it is not C, and has nothing to map. */
bool call_runs_code(const Frame *frame);

/* Takes that frame, and gives the call's result. */
Value call_finish(Interp *interp, Frame *frame);

Value call_value(Interp *interp, Value callee, const Arguments *args);

/* The same from C, which may nest deeply. */
Value call_back(Interp *interp, Value function, const Arguments *args);

/* The same for a pure callee whose result nothing uses: an error, if there is a result. */
Value call_discarding(Interp *interp, Value callee, const Arguments *args);
