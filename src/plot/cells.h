/* cells.h: an image, reduced to a grid of cells.
 * A cell that covers many elements shows their mean. But if one of them is NaN or infinite, or in a
 * heat map stands far out from the rest, it shows that one. */
#pragma once

#include "plot/chart.h"

enum { LEVELS = 256, NOT_ODD = -1 };

typedef struct {
    Rgb colour;
    uint8_t level; /* along the colour scale, or the brightness */
    int8_t oddity; /* or NOT_ODD */
} Cell;

typedef struct {
    int width, height; /* no more than the image has */
    Cell *items;
} Cells;

/* For a grid of this size. The caller frees the items. */
bool cells_reduce(Ctx *c, const Chart *chart, int width, int height, Cells *cells);

/* What shows at a place in that grid. NULL if the image is empty. */
static inline const Cell *cell_at(const Cells *cells, int x, int width, int y, int height) {
    if (!cells->items) return NULL;
    return &cells->items[part_at((y + 0.5) / height, cells->height) * cells->width +
                         part_at((x + 0.5) / width, cells->width)];
}

/* Shrinks a grid, whose places are `tallness` times as high as wide, so that the elements come out
 * square, and if they are few all the same size. A very long image is stretched instead. */
void cells_fit(const Chart *chart, int tallness, int *width, int *height);
