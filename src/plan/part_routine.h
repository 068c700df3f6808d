/* part_routine.h: what part.h says of any node, for a ROUTINE node. */
#pragma once

#include "plan/part.h"

bool routine_part_can_be_made(const Tensor *t, const Box *box);
bool routine_part_visit_inputs(const Tensor *t, const Box *box, PartVisit *visit, void *state);
Tensor *routine_part_make(Ctx *c, const Tensor *t, const Box *box, Tensor *const *inputs);
