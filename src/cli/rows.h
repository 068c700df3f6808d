/* rows.h: every element of a value as lines of text, for -t.
 * A vector has a line for each element, and a larger array one for each row of its last axis. The
 * items of a tuple follow one another, and the lines of a field start with its dotted name. Arrays
 * are streamed, so they need not fit in memory. */
#pragma once

#include "lang/value.h"

/* Takes `v`. `path` is replaced whole or not at all; "-" is standard output. */
bool rows_save(Ctx *c, const char *path, Value v);
