/* seams.h: lets a map read a large concatenation, such as a roll, where its parts lie.
 * The kernel is then launched once for each box of its shape that no seam crosses. */
#pragma once

#include "device/command.h"
#include "plan/fuse.h"

/* For a CONCAT node that the plan reads in order: NULL if its parts can be read in its place, or
 * else what to compute first, which may be the node itself. */
Tensor *seams_need(const Plan *plan, Tensor *concat);

/* Runs the launch that `command` makes of the plan, and leaves the plan as it was. */
bool seams_launch(Ctx *c, Plan *plan, Command *command);
