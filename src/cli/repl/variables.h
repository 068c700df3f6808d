/* variables.h: the table that :vars shows. It computes nothing, and reads no file. */
#pragma once

#include "lang/interp.h"

/* Adds a line for each top-level variable, no wider than `width`. */
bool variables_table(Ctx *c, Text *out, Interp *interp, size_t width);
