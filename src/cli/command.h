/* command.h: does what the options ask for. */
#pragma once

#include "cli/options.h"
#include "lang/interp.h"

/* Gives the exit status. An error that is still pending afterwards is the caller's to report. */
int command_run(Ctx *c, Interp *interp, const Options *options);
