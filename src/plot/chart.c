#include "plot/chart.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/utf8.h"

static const Limits automatic = {NAN, NAN, false};

Rgb oddity_colour(Oddity oddity) {
    static const Rgb colours[] = {{255, 0, 255}, {230, 30, 30}, {130, 130, 130}, {205, 205, 205}};
    return colours[oddity];
}

PRINTF_LIKE(3, 4) static void add_key(Chart *chart, Key key, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(key.text, sizeof key.text, format, args);
    va_end(args);
    chart->keys[chart->key_count++] = key;
}

static const Key remark = {.kind = KEY_REMARK};

/* A long name keeps its end, which is where the members of a checkpoint differ. */
static void name_series(Chart *chart, const Series *s, int64_t column) {
    enum { LONGEST = 40 };
    Key key = {.kind = KEY_SERIES, .which = chart->key_count};
    const char *name = s->name ? s->name : "", *cut = "";
    size_t length = strlen(name);
    if (length > LONGEST) {
        name += utf8_next(name, length, length - LONGEST - 1);
        cut = "...";
    }
    if (series_columns(s) > 1 && !*name)
        add_key(chart, key, "column %" PRId64, column);
    else if (series_columns(s) > 1)
        add_key(chart, key, "%s%s[:, %" PRId64 "]", cut, name, column);
    else
        add_key(chart, key, "%s%s", cut, name);
}

static void add_legend(Chart *chart) {
    const Figure *f = chart->figure;
    if (chart->series > INKS) {
        add_key(chart, remark, "%" PRId64 " series", chart->series);
        return;
    }
    for (size_t i = 0; i < f->count; i++)
        for (int64_t k = 0; k < series_columns(&f->series[i]); k++)
            if (chart->series > 1 || f->series[i].name) name_series(chart, &f->series[i], k);
}

static void count_oddities(Chart *chart) {
    static const char *const names[] = {"NaN", "inf", "-inf", "not positive"};
    for (int i = 0; i < ODDITIES; i++) {
        bool is_marked = chart->is_shaded || (chart->figure->kind == FIGURE_IMAGE && i == ODD_NAN);
        Key key = {.kind = is_marked ? KEY_ODDITY : KEY_REMARK, .which = i};
        if (chart->survey.odd[i])
            add_key(chart, key, "%" PRId64 " %s", chart->survey.odd[i], names[i]);
    }
    if (!chart->survey.placed)
        add_key(chart, remark, "%s", chart->key_count ? "nothing to draw" : "no data");
}

static bool is_whole(const Tensor *t) { return !t || dtype_kind(t->dtype) != KIND_FLOAT; }

static bool all_whole(const Figure *f, bool along_x) {
    for (size_t i = 0; i < f->count; i++)
        if (!is_whole(along_x ? f->series[i].x : f->series[i].y)) return false;
    return true;
}

static bool chart_series(Ctx *c, Chart *chart, double margin) {
    const Figure *f = chart->figure;
    if (!series_survey(c, f->series, f->count, f->x.is_log, f->y.is_log, &chart->survey))
        return false;
    chart->x = scale_make(f->x, chart->survey.x, margin, all_whole(f, true));
    chart->y = scale_make(f->y, chart->survey.y, margin, all_whole(f, false));
    for (size_t i = 0; i < f->count; i++) chart->series += series_columns(&f->series[i]);
    add_legend(chart);
    if (f->x.is_log && chart->survey.placed && !f->series->x) add_key(chart, remark, "from row 1");
    return true;
}

static bool chart_histogram(Ctx *c, Chart *chart, double margin, int most_bins) {
    const Figure *f = chart->figure;
    Bars *bars = &chart->bars;
    if (!series_survey(c, f->series, f->count, false, f->x.is_log, &chart->survey) ||
        !bars_count(c, f, &chart->survey, all_whole(f, false), most_bins, bars))
        return false;
    chart->x = bars->scale;
    Limits counts = {f->y.is_log ? 0.5 : 0, NAN, f->y.is_log};
    chart->y = scale_make(counts, (Interval){1, fmax((double)bars->tallest, 1)}, margin, true);
    if (f->count > 1) add_key(chart, remark, "%zu arrays together", f->count);
    if (bars->outside) add_key(chart, remark, "%" PRId64 " out of range", bars->outside);
    return true;
}

/* From black to white: what the dtype suggests, unless the data goes beyond that. A log scale has
 * no 0, so it starts at the least value, or a decade below white. */
static Interval channel_range(Chart *chart, DType dtype) {
    Interval data = chart->survey.y;
    double white = dtype == DT_U16 ? UINT16_MAX : UINT8_MAX;
    if (dtype_kind(dtype) == KIND_BOOL || (dtype_kind(dtype) == KIND_FLOAT && data.high <= 1))
        white = 1;
    bool fits =
        data.low >= 0 && data.high <= white && (white == 1 || dtype_kind(dtype) != KIND_FLOAT);
    Limits asked = chart->figure->shade;
    double high = fits ? white : data.high, low = fmin(data.low, asked.is_log ? high / 10 : 0);
    if ((!fits || asked.is_log) && isnan(asked.low) && isnan(asked.high))
        add_key(chart, remark, "channels from %g to %g", low, high);
    return (Interval){low, high};
}

/* The ticks of a colour scale seldom fall on its ends. */
static void state_extremes(Chart *chart) {
    Interval data = chart->survey.y;
    if (data.low == data.high)
        add_key(chart, remark, "all %g", data.low);
    else if (data.high - data.low > fabs(data.high) * 1e-4)
        add_key(chart, remark, "min %g, max %g", data.low, data.high);
}

static Scale index_scale(int64_t size) {
    return scale_make(automatic, (Interval){-0.5, (double)max_i64(size, 1) - 0.5}, 0, true);
}

static bool chart_image(Ctx *c, Chart *chart) {
    const Figure *f = chart->figure;
    const Tensor *t = f->series->y;
    if (!series_survey(c, f->series, 1, false, f->shade.is_log, &chart->survey)) return false;
    chart->x = index_scale(t->dims[1]);
    chart->y = index_scale(t->dims[0]);
    chart->is_shaded = t->rank == 2;
    if (chart->is_shaded && chart->survey.placed) state_extremes(chart);
    Interval values = chart->is_shaded ? chart->survey.y : channel_range(chart, t->dtype);
    chart->shade = scale_make(f->shade, values, 0, is_whole(t));
    return true;
}

bool chart_make(Ctx *c, const Figure *f, double margin, int most_bins, Chart *chart) {
    *chart = (Chart){.figure = f};
    bool ok = f->kind == FIGURE_IMAGE       ? chart_image(c, chart)
              : f->kind == FIGURE_HISTOGRAM ? chart_histogram(c, chart, margin, most_bins)
                                            : chart_series(c, chart, margin);
    if (ok) count_oddities(chart);
    return ok;
}

void chart_free(Chart *chart) {
    mem_free(chart->bars.edges);
    mem_free(chart->bars.counts);
}
