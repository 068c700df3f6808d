#include "plot/bars.h"

#include <float.h>

#include "base/memory.h"

/* Rice's rule, but a few values get bins enough to lie apart. */
static int bins_for(int64_t values, int most) {
    return (int)fmin(fmax(ceil(2 * cbrt((double)values)), 10), most);
}

static Interval equal_bins(const Figure *f, const Survey *survey, bool is_whole, int *count) {
    Interval data = survey->y;
    bool is_open = isnan(f->x.low) && isnan(f->x.high) && !f->x.is_log && survey->placed;
    double size = fmax(fabs(data.low), fabs(data.high));
    if (is_open && is_whole && !f->bins && size < 0x1p50) {
        double values = data.high - data.low + 1, width = ceil(values / *count);
        *count = (int)ceil(values / width);
        return (Interval){data.low - 0.5, data.low - 0.5 + width * *count};
    }
    if (is_open && data.low == data.high && size < 1e9 && (size > 1e-3 || !size))
        return (Interval){data.low - 0.5, data.high + 0.5};
    Scale s = scale_make(f->x, data, 0, false);
    /* The edges must be distinct doubles. */
    double least = 4 * *count * fmax(fmax(fabs(s.low), fabs(s.high)) * DBL_EPSILON, DBL_TRUE_MIN);
    if (s.high - s.low >= least) return (Interval){s.low, s.high};
    double high = fmin(s.low + least, DBL_MAX);
    return (Interval){fmin(s.low, high - least), high};
}

/* Where nothing overflows, this rounds as NumPy's linspace does. */
static double equal_edge(const Scale *s, int i, int count) {
    if (i == 0 || i == count) return i ? s->high : s->low;
    if (s->is_curved) return pow(10, s->origin + i / (count * s->gain));
    return (i * ((s->high * s->unit - s->origin) / count) + s->origin) / s->unit;
}

static int bisect(const Bars *bars, double v) {
    int low = 0, high = bars->count;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        *(v < bars->edges[middle] ? &high : &low) = middle;
    }
    return low;
}

static void count_run(void *state, Run run) {
    Bars *bars = state, b = *bars;
    for (int64_t i = 0; i < run.count; i++) {
        double v = run_double(&run, i);
        if (!(v >= b.scale.low && v <= b.scale.high)) continue;
        int bin = part_at(scale_fraction(&b.scale, v), b.count); /* a guess */
        b.counts[v >= b.edges[bin] && v < b.edges[bin + 1] ? bin : bisect(bars, v)]++;
    }
}

bool bars_count(Ctx *c, const Figure *f, const Survey *survey, bool is_whole, int most,
                Bars *bars) {
    bool is_constant = survey->y.low == survey->y.high;
    int count = f->bins       ? f->bins
                : is_whole    ? most
                : is_constant ? 9
                              : bins_for(survey->placed, most);
    Interval ends = f->edges ? (Interval){f->edges[0], f->edges[count]}
                             : equal_bins(f, survey, is_whole, &count);
    *bars =
        (Bars){.count = count,
               .edges = mem_zeroed(c, (size_t)count + 1, sizeof(double)),
               .counts = mem_zeroed(c, (size_t)count, sizeof(int64_t)),
               .outside = survey->placed,
               .scale = scale_make((Limits){ends.low, ends.high, f->x.is_log}, ends, 0, is_whole)};
    if (!bars->edges || !bars->counts) return false;
    for (int i = 0; i <= count; i++)
        bars->edges[i] = f->edges ? f->edges[i] : equal_edge(&bars->scale, i, count);
    for (size_t i = 0; i < f->count; i++)
        if (!series_read(c, &f->series[i], count_run, bars)) return false;
    for (int i = 0; i < count; i++) {
        bars->tallest = max_i64(bars->tallest, bars->counts[i]);
        bars->outside -= bars->counts[i];
    }
    return true;
}

int *bars_by_column(Ctx *c, const Bars *bars, int columns) {
    int *shown = mem_zeroed(c, (size_t)columns, sizeof *shown), filled = 0;
    for (int i = 0; shown && i < bars->count; i++) {
        double left = scale_fraction(&bars->scale, bars->edges[i]);
        double right = scale_fraction(&bars->scale, bars->edges[i + 1]);
        int first = (int)lround(left * columns), end = (int)lround(right * columns);
        if (first == end) end = (first = part_at((left + right) / 2, columns)) + 1;
        for (int k = first; k < end && k < columns; k++)
            if (k >= filled || bars->counts[i] > bars->counts[shown[k]]) shown[k] = i;
        if (end > filled) filled = end;
    }
    return shown;
}
