/* dots.c: the cost of a line does not grow with its length times the number of its points.
 * Successive points in one column of the grid are drawn as a single stroke, from the least to the
 * greatest. A scribble, whose x goes to and fro, soon fills most of what it will ever touch, and
 * strokes then leap over the dots that are known to be full. */
#include "plot/dots.h"

#include <stdlib.h>

#include "base/memory.h"

typedef struct {
    double x, y; /* in dots */
} Point;

enum { OFF_GRID = -1 };

/* Where one series has got to. */
typedef struct {
    int ink;
    enum { PEN_UP, PEN_PLACED, PEN_MOVING } state;
    Point at;
    int column;         /* of `at`, or OFF_GRID */
    double top, bottom; /* of the stroke that it still owes that column */
} Pen;

typedef struct {
    const Chart *chart;
    int width, height;
    Dot *dots;
    bool counts;
    Pen *pens;
    int64_t pen_count; /* of the series being read */

    Dot full;           /* the inks of that series */
    uint8_t *clearance; /* how far it is at least from each dot to one that is not full; or NULL */
    int64_t work, work_before_survey;
} Grid;

static bool is_inside(const Grid *g, Point p) {
    return p.x >= 0 && p.x <= g->width - 1 && p.y >= 0 && p.y <= g->height - 1;
}

static inline int nearest(double v) { return (int)(v + 0.5); } /* NOLINT: v is not negative */

static inline size_t place_of(const Grid *g, Point p) {
    return (size_t)nearest(p.y) * (size_t)g->width + (size_t)nearest(p.x);
}

/* One sweep of a chessboard distance transform: down and rightwards, or with -1 the other way. */
static void sweep(Grid *g, int way) {
    ptrdiff_t width = g->width, count = width * g->height;
    for (ptrdiff_t n = width + 1; n < count; n++) {
        uint8_t *here = &g->clearance[way > 0 ? n : count - 1 - n], *before = here - way * width;
        int64_t least = min_i64(min_i64(here[-way], *before), min_i64(before[-1], before[1]));
        if (*here > least + 1) *here = (uint8_t)(least + 1);
    }
}

static void find_clearance(Grid *g) {
    size_t count = (size_t)g->width * (size_t)g->height;
    for (size_t i = 0; i < count; i++)
        g->clearance[i] = (g->dots[i] & g->full) == g->full ? UINT8_MAX : 0;
    for (size_t i = 0; i <= (size_t)g->width && i < count; i++) /* where the sweeps start */
        g->clearance[i] = g->clearance[count - 1 - i] = 0;
    sweep(g, 1);
    sweep(g, -1);
    g->work_before_survey = g->work + g->work / 2;
}

/* Moves `p` along the line to `other` until *its is within [0, last]. False if neither end is. */
static bool clip(double *its, double *across, double other, double other_across, double last) {
    double edge = *its < 0 ? 0 : last;
    if (*its >= 0 && *its <= last) return true;
    if (*its < 0 ? other < 0 : other > last) return false;
    *across = other_across + (*across - other_across) * ((edge - other) / (*its - other));
    *its = edge;
    return true;
}

static bool clip_to_grid(const Grid *g, Point *a, Point *b) {
    double right = g->width - 1, bottom = g->height - 1;
    return clip(&a->x, &a->y, b->x, b->y, right) && clip(&b->x, &b->y, a->x, a->y, right) &&
           clip(&a->y, &a->x, b->y, b->x, bottom) && clip(&b->y, &b->x, a->y, a->x, bottom);
}

static void stroke(Grid *g, Point a, Point b, int ink) {
    if (!(is_inside(g, a) && is_inside(g, b)) && !clip_to_grid(g, &a, &b)) return;
    int steps = (int)max_i64(abs(nearest(b.x) - nearest(a.x)), abs(nearest(b.y) - nearest(a.y)));
    double each = steps ? 1.0 / steps : 0, dx = (b.x - a.x) * each, dy = (b.y - a.y) * each;
    bool may_leap = g->clearance && g->work > (int64_t)g->width * g->height * 2;
    if (may_leap && g->work > g->work_before_survey) find_clearance(g);
    for (int i = 0; i <= steps; i++, g->work++) {
        size_t at = place_of(g, (Point){a.x + dx * i, a.y + dy * i});
        if (may_leap && g->clearance[at])
            i += g->clearance[at] - 1;
        else
            g->dots[at] |= line_dot(ink);
    }
}

static void settle_column(Grid *g, const Pen *pen) {
    if (pen->column != OFF_GRID && pen->top < pen->bottom)
        stroke(g, (Point){pen->column, pen->top}, (Point){pen->column, pen->bottom}, pen->ink);
}

static void lift(Grid *g, Pen *pen) {
    settle_column(g, pen);
    if (pen->state != PEN_UP && is_inside(g, pen->at))
        g->dots[place_of(g, pen->at)] |=
            (pen->state == PEN_PLACED ? point_dot : line_dot)(pen->ink);
    *pen = (Pen){.ink = pen->ink, .column = OFF_GRID};
}

static inline void move(Grid *g, Pen *pen, Point p) {
    int column = p.x >= 0 && p.x <= g->width - 1 ? nearest(p.x) : OFF_GRID;
    if (column == pen->column && column != OFF_GRID) {
        pen->top = p.y < pen->top ? p.y : pen->top;
        pen->bottom = p.y > pen->bottom ? p.y : pen->bottom;
    } else {
        settle_column(g, pen);
        if (pen->state != PEN_UP) stroke(g, pen->at, p, pen->ink);
        pen->column = column;
        pen->top = pen->bottom = p.y;
    }
    pen->state = pen->state == PEN_UP ? PEN_PLACED : PEN_MOVING;
    pen->at = p;
}

/* The dot for a value, as part_at would find it. One that is far off the scale stays finite. */
static inline double position(const Scale *s, double v, int dots) {
    const double far = 1e300;
    double at = scale_fraction(s, v) * dots - 0.5;
    if (at >= 0 && at <= dots - 1) return at;
    return v >= s->low && v <= s->high ? (at < 0 ? 0 : dots - 1) : fmin(fmax(at, -far), far);
}

static inline double height_at(const Grid *g, double y) {
    return g->height - 1 - position(&g->chart->y, y, g->height);
}

static inline Point point_at(const Grid *g, double x, double y) {
    return (Point){position(&g->chart->x, x, g->width), height_at(g, y)};
}

static inline double x_at(const Run *run, int64_t i, int64_t row) {
    return run->has_x ? run_x(run, i) : (double)row;
}

/* From the element at `i`, which the pen has reached, takes in those of its series that follow in
 * the same column. Only their extremes need a position. Gives how many there were. */
static int64_t stay_in_column(const Grid *g, Pen *pen, const Run *run, int64_t i, int64_t row) {
    const Scale *xs = &g->chart->x, *ys = &g->chart->y;
    const double left = (double)pen->column / g->width, right = (pen->column + 1.0) / g->width;
    const int64_t step = g->pen_count;
    double least = run_y(run, i), greatest = least;
    int64_t n = 0;
    for (; i + step < run->count; i += step, n++) {
        double at = scale_fraction(xs, x_at(run, i + step, row + n + 1)), y = run_y(run, i + step);
        if (!(at >= left && at < right)) break;
        if (y >= least && y <= greatest) continue;
        if (!has_place(y, ys->is_log)) break;
        least = y < least ? y : least;
        greatest = y > greatest ? y : greatest;
    }
    if (!n) return 0;
    pen->state = PEN_MOVING;
    pen->at = point_at(g, x_at(run, i, row + n), run_y(run, i));
    pen->top = fmin(pen->top, height_at(g, greatest));
    pen->bottom = fmax(pen->bottom, height_at(g, least));
    return n;
}

/* These take the elements of one series, from `i` on. */

static void draw_line(Grid *g, Pen *pen, const Run *run, int64_t i) {
    for (int64_t row = (run->first + i) / g->pen_count; i < run->count; i += g->pen_count, row++) {
        double x = x_at(run, i, row), y = run_y(run, i);
        if (!has_place(x, g->chart->x.is_log) || !has_place(y, g->chart->y.is_log)) {
            lift(g, pen);
            continue;
        }
        move(g, pen, point_at(g, x, y));
        int64_t taken = pen->column == OFF_GRID ? 0 : stay_in_column(g, pen, run, i, row);
        i += taken * g->pen_count;
        row += taken;
    }
}

static void draw_points(Grid *g, Pen *pen, const Run *run, int64_t i) {
    const Scale xs = g->chart->x, ys = g->chart->y;
    const int width = g->width, height = g->height;
    const Dot dot = point_dot(pen->ink);
    for (int64_t row = (run->first + i) / g->pen_count; i < run->count; i += g->pen_count, row++) {
        double x = x_at(run, i, row), y = run_y(run, i);
        if (!(x >= xs.low && x <= xs.high && y >= ys.low && y <= ys.high)) continue;
        int down = height - 1 - part_at(scale_fraction(&ys, y), height);
        Dot *here = &g->dots[down * width + part_at(scale_fraction(&xs, x), width)];
        *here = g->counts ? *here + (*here < UINT16_MAX) : *here | dot;
    }
}

static void draw_run(void *state, Run run) {
    Grid *g = state;
    bool joins = g->chart->figure->kind == FIGURE_LINES;
    for (int64_t i = 0; i < min_i64(g->pen_count, run.count); i++)
        (joins ? draw_line : draw_points)(g, &g->pens[(run.first + i) % g->pen_count], &run, i);
}

static bool draw_series(Ctx *c, Grid *g, const Series *s, int64_t first) {
    enum { MANY_POINTS = 1 << 14 };
    g->pen_count = series_columns(s);
    g->full = 0;
    g->work = g->work_before_survey = 0;
    for (int64_t k = 0; k < g->pen_count; k++) {
        g->pens[k] = (Pen){.ink = (int)((first + k) % INKS), .column = OFF_GRID};
        g->full |= line_dot(g->pens[k].ink);
    }
    if (g->chart->figure->kind == FIGURE_LINES && s->y->size > MANY_POINTS && !g->clearance &&
        !(g->clearance = mem_zeroed(c, (size_t)g->height, (size_t)g->width)))
        return false;
    if (!series_read(c, s, draw_run, g)) return false;
    for (int64_t k = 0; k < g->pen_count; k++) lift(g, &g->pens[k]);
    return true;
}

static Dot *reduce(Ctx *c, const Chart *chart, int width, int height, bool counts) {
    const Figure *f = chart->figure;
    Grid g = {.chart = chart,
              .width = width,
              .height = height,
              .counts = counts,
              .dots = mem_zeroed(c, (size_t)width * (size_t)height, sizeof(Dot)),
              .pens = mem_zeroed(c, (size_t)chart->series + 1, sizeof(Pen))};
    bool ok = g.dots && g.pens;
    int64_t first = 0;
    for (size_t i = 0; ok && i < f->count; first += series_columns(&f->series[i++]))
        ok = draw_series(c, &g, &f->series[i], first);
    mem_free(g.pens);
    mem_free(g.clearance);
    if (!ok) mem_free(g.dots);
    return ok ? g.dots : NULL;
}

Dot *dots_draw(Ctx *c, const Chart *chart, int width, int height) {
    return reduce(c, chart, width, height, false);
}

Dot *dots_count(Ctx *c, const Chart *chart, int width, int height) {
    return reduce(c, chart, width, height, true);
}
