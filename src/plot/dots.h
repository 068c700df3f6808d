/* dots.h: lines and points, reduced to a grid of dots. A renderer gives the dots their size. */
#pragma once

#include "plot/chart.h"

/* A set of inks: in the low byte those whose lines pass here, in the high one those with a point.
 * A value between two gaps in a line is a point. */
typedef uint16_t Dot;

static inline Dot line_dot(int ink) { return (Dot)(1U << ink); }
static inline Dot point_dot(int ink) { return (Dot)(1U << (INKS + ink)); }

/* Row by row from the top. Owned. */
Dot *dots_draw(Ctx *c, const Chart *chart, int width, int height);

/* The same for a scatter plot, but each dot is the number of its points, as far as that fits. */
Dot *dots_count(Ctx *c, const Chart *chart, int width, int height);
