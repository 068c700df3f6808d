/* wrap.h: fits UTF-8 text to a number of columns. */
#pragma once

#include "base/text.h"

/* Adds the lines of `text`, broken at blanks where they are too wide. What is carried over is
 * indented by `hang` more than its line. A word that is itself too wide stays whole. */
bool text_add_wrapped(Ctx *c, Text *out, const char *text, size_t width, size_t hang);

/* Adds one line, which if it is too wide is cut short and ends in "...". */
bool text_add_clipped(Ctx *c, Text *out, const char *line, size_t width);

/* The columns that the widest line of `text` takes. */
size_t widest_line(const char *text);
