/* core.h: the built-ins that belong to the language rather than to arrays. */
#pragma once

#include "lang/builtin.h"

extern const Builtin core_builtins[];       /* effects and conversions */
extern const Builtin collection_builtins[]; /* sequences, records and strings */
extern const Builtin computing_builtins[];  /* eval, and devices */

/* Writes as `print` does, but lets control codes through. */
bool write_text(Ctx *c, Session *session, FILE *stream, const Text *text, bool flush);

/* help.c: the text about a function or its name; about them all, for none. */
bool help_text(Interp *interp, Text *out, Value topic);
