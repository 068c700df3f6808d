/* printable.h: makes other people's text safe to show.
 * Control codes, and bytes that are not UTF-8, become escapes such as \n and \x1b. */
#pragma once

#include "base/text.h"

typedef enum {
    PRINTABLE_LINE,   /* stays on one line */
    PRINTABLE_LINES,  /* keeps newlines and tabs */
    PRINTABLE_QUOTED, /* in double quotes, as a literal */
} Printable;

bool text_add_printable(Ctx *c, Text *text, const char *bytes, size_t length, Printable how);

/* Adds a path as messages give it: quoted, or for "-" the name of a `standard` stream. */
bool text_add_path(Ctx *c, Text *out, const char *path, const char *standard);
