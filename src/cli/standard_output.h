/* standard_output.h: text for standard output, with no failure to write it left unnoticed. */
#pragma once

#include "base/text.h"
#include "lang/value.h"

/* Sends on what `print` has left in stdio's buffer. */
bool standard_output_flush(Ctx *c);

bool standard_output_write(Ctx *c, const Text *text);

/* Writes `v` as display.h lays it out, and a newline. A terminal gets the types of arrays too. */
bool standard_output_show(Ctx *c, Value v);

/* Names `path`, or standard output if that is "-", in the pending error. Always false. */
bool blame_output(Ctx *c, const char *path);
