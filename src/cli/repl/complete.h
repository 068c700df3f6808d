/* complete.h: what Tab offers. It runs nothing: see glance.h. */
#pragma once

#include "cli/repl/choices.h"
#include "lang/interp.h"

/* Finds how `typed`, the entry up to the cursor, could go on. The stem points into it. */
bool complete(Interp *interp, const char *typed, Choices *choices);
