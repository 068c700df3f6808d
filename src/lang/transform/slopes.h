/* slopes.h: runs the slopes of ops.def and the rules of routines.def, each compiled when it is
 * first needed. */
#pragma once

#include "lang/builtin.h"
#include "transform/transform.h"

Slopes slopes_of(Interp *interp);
