/* ranks.h: --mpi. Without it, all but ranks_join do nothing. */
#pragma once

#include "cli/options.h"

/* Opens the plug-in and takes this rank's share of its node. All but rank 0 are made quiet. */
bool ranks_join(Ctx *c, Options *options);

/* Call before reporting an error in starting. Every rank is likely to have met it, so the others
 * give rank 0 the time to report it, and the launcher to end them. */
void ranks_defer_error(Ctx *c, int argc, char *const *argv);

/* Waits until every rank is ready. True if this one is to run the program; the others return once
 * they have done their part of it. */
bool ranks_meet(Ctx *c, bool is_ready);

/* Does not return if the ranks have to be stopped by force. */
void ranks_leave(Ctx *c, int status);
