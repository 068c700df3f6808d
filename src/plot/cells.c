#include "plot/cells.h"

#include "base/memory.h"

/* What has fallen in a cell. Values are fractions of the scale. */
typedef struct {
    int64_t count;
    union {
        struct {
            double sum, squares;
            float least, greatest;
        };
        double light[3];
    };
    int oddity;
} Tally;

/* Elements arrive in row-major order, so only one row of cells is open at a time. */
typedef struct {
    const Chart *chart;
    Cells *cells;
    int64_t rows, columns;
    int channels;
    Tally *open;
    int64_t row, column; /* of the next element */
    int channel;
    double pixel[4];
    int cell_row, cell_column;
    int64_t row_end, column_end; /* where those cells stop */
    Rgb shades[LEVELS];
} Reduction;

static uint8_t byte_of(double fraction) { return (uint8_t)lround(fraction * (LEVELS - 1)); }

/* Where the nth of so many nearly equal parts of `size` ends. */
static int64_t part_end(int n, int parts, int64_t size) {
    return size / parts * (n + 1) + size % parts * (n + 1) / parts;
}

/* The extreme stands out if it is six deviations from the mean of the others, or if a few like it
 * would vanish in the mean: so the diagonal of a large matrix shows. */
static double level_of(const Tally *t) {
    double n = (double)t->count, mean = t->sum / n;
    if (n < 4) return mean;
    double extreme = t->greatest - mean > mean - t->least ? t->greatest : t->least;
    double others = (t->sum - extreme) / (n - 1), distance = fabs(extreme - others);
    double variance = (t->squares - extreme * extreme) / (n - 1) - others * others;
    bool is_rare = fmin(t->greatest - mean, mean - t->least) * 8 < distance && distance > 0.5;
    return is_rare || distance * distance > 36 * variance ? extreme : mean;
}

static Cell cell_of(const Reduction *r, const Tally *t) {
    if (t->oddity != NOT_ODD) return (Cell){oddity_colour(t->oddity), 0, (int8_t)t->oddity};
    if (r->channels == 1) {
        uint8_t level = byte_of(level_of(t));
        return (Cell){r->shades[level], level, NOT_ODD};
    }
    double n = (double)t->count, red = t->light[0] / n, green = t->light[1] / n,
           blue = t->light[2] / n;
    return (Cell){{byte_of(red), byte_of(green), byte_of(blue)},
                  byte_of(0.3 * red + 0.59 * green + 0.11 * blue),
                  NOT_ODD};
}

static void open_row(Reduction *r) {
    Tally empty = {.oddity = NOT_ODD};
    if (r->channels == 1) empty.least = 1;
    for (int x = 0; x < r->cells->width; x++) r->open[x] = empty;
    r->row_end = part_end(r->cell_row, r->cells->height, r->rows);
}

/* Moves on from a cell whose stretch of the current row is done. */
static void next_cell(Reduction *r) {
    Cells *cells = r->cells;
    if (++r->cell_column == cells->width) {
        r->column = r->cell_column = 0;
        if (++r->row == r->row_end) {
            for (int x = 0; x < cells->width; x++)
                cells->items[r->cell_row * cells->width + x] = cell_of(r, &r->open[x]);
            r->cell_row++;
            open_row(r);
        }
    }
    r->column_end = part_end(r->cell_column, cells->width, r->columns);
}

static inline double clamped_fraction(const Scale *s, double v) {
    return v <= s->low ? 0 : v >= s->high ? 1 : scale_fraction(s, v);
}

static void mark(Tally *t, Oddity oddity) {
    if (t->oddity == NOT_ODD || (int)oddity < t->oddity) t->oddity = (int)oddity;
}

static void tally_values(void *state, Run run) {
    Reduction *r = state;
    const Scale scale = r->chart->shade;
    for (int64_t i = 0; i < run.count;) {
        Tally t = r->open[r->cell_column];
        int64_t stretch = min_i64(run.count - i, r->column_end - r->column);
        for (int64_t end = i + stretch; i < end; i++) {
            double v = run_double(&run, i);
            if (!has_place(v, scale.is_log)) {
                mark(&t, oddity_of(v));
                continue;
            }
            float level = (float)clamped_fraction(&scale, v);
            t.sum += level;
            t.squares += (double)level * level;
            t.least = level < t.least ? level : t.least;
            t.greatest = level > t.greatest ? level : t.greatest;
        }
        t.count += stretch;
        r->open[r->cell_column] = t;
        if ((r->column += stretch) == r->column_end) next_cell(r);
    }
}

/* Grey or RGB, and with an even number of channels an alpha that lays it over white. */
static void tally_channels(void *state, Run run) {
    Reduction *r = state;
    for (int64_t i = 0; i < run.count; i++) {
        Tally *t = &r->open[r->cell_column];
        double v = run_double(&run, i);
        if (isnan(v)) mark(t, ODD_NAN);
        r->pixel[r->channel] = clamped_fraction(&r->chart->shade, v);
        if (++r->channel < r->channels) continue;
        double alpha = r->channels % 2 ? 1 : r->pixel[r->channels - 1];
        for (int k = 0; k < 3; k++)
            t->light[k] += 1 - alpha * (1 - r->pixel[r->channels > 2 ? k : 0]);
        t->count++;
        r->channel = 0;
        if (++r->column == r->column_end) next_cell(r);
    }
}

bool cells_reduce(Ctx *c, const Chart *chart, int width, int height, Cells *cells) {
    const Series *image = chart->figure->series;
    const Tensor *t = image->y;
    *cells = (Cells){(int)min_i64(width, t->dims[1]), (int)min_i64(height, t->dims[0]), NULL};
    if (!t->size) return true;
    Reduction r = {.chart = chart,
                   .cells = cells,
                   .rows = t->dims[0],
                   .columns = t->dims[1],
                   .channels = chart->is_shaded ? 1 : (int)t->dims[2],
                   .open = mem_zeroed(c, (size_t)cells->width, sizeof(Tally)),
                   .column_end = part_end(0, cells->width, t->dims[1])};
    cells->items = mem_zeroed(c, (size_t)cells->width * (size_t)cells->height, sizeof(Cell));
    bool ok = r.open && cells->items;
    if (ok) {
        for (int i = 0; i < LEVELS; i++) r.shades[i] = shade_colour(i / (LEVELS - 1.0));
        open_row(&r);
        ok = series_read(c, image, chart->is_shaded ? tally_values : tally_channels, &r);
    }
    mem_free(r.open);
    return ok;
}

/* A whole multiple of `count`, unless that would waste much of the room. */
static int evenly(double room, double count) {
    double even = floor(room / count + 1e-9) * count;
    return (int)fmax(1, even >= room * 0.6 ? even : round(room));
}

void cells_fit(const Chart *chart, int tallness, int *width, int *height) {
    const double longest = 6; /* the ratio of the sides */
    const Tensor *t = chart->figure->series->y;
    if (!t->size) return;
    double rows = (double)t->dims[0], columns = (double)t->dims[1];
    double ratio = fmin(fmax(columns / rows, 1 / longest), longest) * tallness;
    *height = evenly(fmin(*height, *width / ratio), rows);
    *width = evenly(fmin(*width, *height * ratio), columns);
}
