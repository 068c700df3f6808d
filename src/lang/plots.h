/* plots.h: plot, scatter_plot, hist and imshow, which hand their arguments to plot/figure.h. */
#pragma once

#include "lang/builtin.h"

extern const Builtin plot_builtins[];

/* Refuses what the call would, but draws nothing and reads none of the data. Gives the path of the
 * picture, true if the picture is the result, or none. */
Value plot_rehearse(Ctx *c, const Call *call);
