/* bars.h: the counts of a histogram, and what each column of a grid shows of them.
 * As in NumPy, a bin holds its lower edge, and the last its upper one too. */
#pragma once

#include "plot/figure.h"

typedef struct {
    int count;
    double *edges;
    int64_t *counts;
    int64_t tallest, outside;
    Scale scale; /* from the first edge to the last */
} Bars;

/* If the figure leaves the bins open, they are at most `most`, and whole numbers get bins that each
 * hold equally many of them. The caller frees the edges and counts in any case. */
bool bars_count(Ctx *c, const Figure *f, const Survey *survey, bool is_whole, int most, Bars *bars);

/* The bin that each column shows: the tallest, where several share one. Owned. */
int *bars_by_column(Ctx *c, const Bars *bars, int columns);
