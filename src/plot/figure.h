/* figure.h: plots, histograms and images of arrays, as text or as pixels.
 * A figure is drawn in three steps. Its data is surveyed, which gives the scales (chart.h). A
 * renderer lays out the axes, which leaves it a grid. The data is reduced to that grid (dots.h,
 * bars.h, cells.h) in such a way that no lone value is lost. */
#pragma once

#include "base/text.h"
#include "plot/series.h"

typedef enum { FIGURE_LINES, FIGURE_POINTS, FIGURE_HISTOGRAM, FIGURE_IMAGE } FigureKind;

enum {
    MAX_SERIES = 4096,
    MAX_BINS = 100000,
    /* The least and greatest sizes: in characters, then in pixels. */
    MIN_COLUMNS = 20,
    MIN_ROWS = 6,
    MAX_CHARACTERS = 1000,
    MIN_PIXELS = 160,
    MAX_PIXELS = 4096,
};

typedef struct {
    FigureKind kind;
    /* Lines and points: vectors or matrices. A histogram: any arrays, counted together.
     * An image: one, [h, w] or with 2 to 4 channels last. */
    Series *series;
    size_t count;
    Limits x, y, shade;
    int bins;                        /* 0 leaves it to the data */
    double *edges;                   /* bins + 1 of them, finite and rising; NULL for equal bins */
    char *title, *x_label, *y_label; /* printable; may be NULL */
    int width, height;               /* of the whole; 0 leaves it to the renderer */
} Figure;

/* What the text may use, and the room for it. */
typedef struct {
    int columns, rows;
    bool has_utf8, has_colour;
    bool has_true_colour; /* else 256 */
} Screen;

/* Adds whole lines to `out`. */
bool figure_to_text(Ctx *c, const Figure *f, Screen screen, Text *out);

/* u8[height, width, 3] */
Tensor *figure_to_picture(Ctx *c, const Figure *f);
