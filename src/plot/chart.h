/* chart.h: all that is known of a figure before its size is: scales, counts and the legend. */
#pragma once

#include "plot/bars.h"
#include "plot/figure.h"
#include "plot/palette.h"

/* An entry of the legend. */
typedef struct {
    enum { KEY_REMARK, KEY_SERIES, KEY_ODDITY } kind;
    int which; /* the ink, or the Oddity */
    char text[96];
} Key;

typedef struct {
    const Figure *figure;
    Survey survey;
    Scale x, y;     /* an image's y runs downwards */
    Scale shade;    /* of an image */
    bool is_shaded; /* it is a heat map, and needs a colour scale */
    int64_t series; /* how many lines, or sets of points */
    Bars bars;
    int key_count;
    Key keys[INKS + ODDITIES + 4];
} Chart;

/* The axes leave `margin` of the data's extent free at each end. Unless the figure says otherwise,
 * a histogram has `most_bins` at most. Call chart_free in any case. */
bool chart_make(Ctx *c, const Figure *f, double margin, int most_bins, Chart *chart);
void chart_free(Chart *chart);

/* Which of `count` rows, from the top, shows a fraction of the y axis. */
static inline int chart_row(const Chart *chart, double fraction, int count) {
    int part = part_at(fraction, count);
    return chart->figure->kind == FIGURE_IMAGE ? part : count - 1 - part;
}

/* The colour that marks it in an image. None is on the colour scale. */
Rgb oddity_colour(Oddity oddity);
