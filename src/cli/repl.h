/* repl.h: reads entries from the terminal, runs them and shows their values. */
#pragma once

#include "lang/interp.h"

/* Call first, before any program that the REPL is to follow. */
void repl_prepare(void);

/* Reports the errors of entries and goes on. It returns at the end of input, or with the error
 * that ended it, which may be an ERR_EXIT. */
void repl_run(Ctx *c, Interp *interp);

/* Whether the pending error asks for the process to end. */
static inline bool error_is_final(const Ctx *c) {
    return c->error.kind == ERR_EXIT || c->error.kind == ERR_CLOSED_PIPE;
}
