/* maps.h: tries every op of ops.def on every dtype, and every cast. */
#pragma once

#include "cli/self_test/trial.h"

void try_integer_ops(Score *score);
void try_float_ops(Score *score);
void try_narrow_ops(Score *score); /* a few, on the types that are only for storage */
void try_casts(Score *score);
