/* names.h: symbols, and what a name means when no local has it. */
#pragma once

#include "lang/machine.h"

Symbol *symbol_intern(Interp *interp, const char *name, size_t length);

/* The built-in function, dtype or constant of that name, borrowed. It is made at its first use.
 * If there is none: FAILURE, with no error set. */
Value symbol_builtin(Interp *interp, Symbol *symbol, bool private_too);

/* A built-in from the text of a `fn`, which sees what the library sees. `name` must last. */
Value builtin_from_source(Interp *interp, const char *name, const char *source, unsigned flags);

/* unknown_names.c */

/* Finds the candidate that a misspelt name most likely meant. */
typedef struct {
    const char *wanted;
    char best[64]; /* empty while none is close */
    size_t distance;
} Nearest;
void nearest_consider(void *state, const char *candidate);
void nearest_hint(Ctx *c, const Nearest *nearest);

/* These raise an error, and give false. */
bool refuse_unknown_name(Interp *interp, const char *name);
bool refuse_foreign_update(Ctx *c, const Symbol *symbol, Span span);
