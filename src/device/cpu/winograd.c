/* winograd.c: a place is a square of 2 by 2 results, and so a window of 4 by 4 with a stride of 2.
 * A task transforms one patch of the data. Then for each band of filters it transforms their
 * weights, takes 16 products, and transforms those back. A *source* is a channel, or in three
 * dimensions one layer of a channel's window. */
#include "device/cpu/winograd.h"

#include <stdatomic.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/threads.h"

enum {
    LEAST_CHANNELS = 16, /* and filters, to repay the transforms */
    MOST_SOURCES = 2048,
    PATCH_SQUARES = 128,
    SLAB_CHANNELS = 16,
    BAND_FILTERS = 24,
    DEPTH = 128, /* the sources of one run of sums, whose panel stays in the first cache */
};

typedef struct {
    const Operands *o;
    const Convolution *v;
    Slab slab;
    int64_t sources, filters; /* the last for each task */
    int64_t *taps, *panel_rows;
    int64_t weight_pitch, sum_pitch;
    int64_t data_apart, weights_apart, sums_apart; /* from one point to the next */
    char *scratch;
    int64_t scratch_size, data_at, weights_at, sums_at, results_at; /* after the slab */
    atomic_bool is_finite;
} Winograd;

bool winograd_suits(const Convolution *v) {
    for (int i = ROWS; i <= COLUMNS; i++)
        if (v->axes[i].taps != 3 || v->axes[i].stride != 1 || v->axes[i].dilation != 1)
            return false;
    int64_t sources = v->channels * v->axes[LAYERS].taps;
    return min_i64(sources, v->all_filters) >= LEAST_CHANNELS && sources <= MOST_SOURCES;
}

/* Squares start at the even outputs of the whole result, whichever part of it this is. */
static Convolution in_squares(Convolution v) {
    for (int i = ROWS; i <= COLUMNS; i++) {
        Slide *s = &v.axes[i];
        s->before += s->first % 2;
        s->outputs = divide_up(s->outputs + s->first % 2, 2);
        s->taps = 4, s->stride = 2, s->y_step = 0;
    }
    return v;
}

static void transform_patch(const Winograd *g, char *scratch, const Patch *patch, int64_t group) {
    const Operands *o = g->o;
    int64_t layers = g->v->axes[LAYERS].taps, width = o->loops->width;
    memset(scratch, 0, (size_t)g->data_at);
    for (int64_t first = 0; first < g->v->channels; first += SLAB_CHANNELS) {
        int64_t channels = min_i64(SLAB_CHANNELS, g->v->channels - first);
        slab_fill(&g->slab, o, patch, scratch, group, first, channels);
        o->loops->transform_data(scratch + g->data_at + first * layers * width * o->size,
                                 g->data_apart, g->sources * width,
                                 (Taps){scratch, g->taps, channels * layers * WINOGRAD_POINTS},
                                 patch->places);
    }
}

static void multiply_points(const Winograd *g, char *scratch, int64_t filters, int64_t places) {
    int64_t size = g->o->size, width = g->o->loops->width;
    for (int64_t point = 0; point < WINOGRAD_POINTS; point++) {
        char *data = scratch + g->data_at + point * g->data_apart * size;
        char *weights = scratch + g->weights_at + point * g->weights_apart * size;
        char *sums = scratch + g->sums_at + point * g->sums_apart * size;
        for (int64_t p = 0; p < places; p += width)
            for (int64_t done = 0; done < g->sources; done += DEPTH)
                g->o->loops->multiply((Rows){sums + p * size, g->sum_pitch},
                                      (Rows){weights + done * size, g->weight_pitch},
                                      (Taps){data + (p * g->sources + done * width) * size,
                                             g->panel_rows, min_i64(DEPTH, g->sources - done)},
                                      filters, min_i64(width, places - p), done > 0, NULL);
    }
}

/* The outputs of a patch along an axis. The first square may start one before them. */
typedef struct {
    int64_t start, count, skipped;
} Stretch;

static Stretch stretch_of(const Winograd *g, const Patch *patch, int axis) {
    const Slide *s = &g->v->axes[axis];
    int64_t start = 2 * patch->start[axis] - s->first % 2, skipped = start < 0;
    int64_t end = min_i64(s->outputs, start + 2 * patch->size[axis]);
    return (Stretch){start + skipped, end - start - skipped, skipped};
}

/* Each filter has two rows of results: the tops of its squares, and their bottoms. */
static void store_patch(const Winograd *g, const Patch *patch, char *y, Rows results,
                        int64_t filters) {
    const Slide *down = &g->v->axes[ROWS], *across = &g->v->axes[COLUMNS];
    Stretch rows = stretch_of(g, patch, ROWS), columns = stretch_of(g, patch, COLUMNS);
    int64_t size = g->o->size, pitch = 2 * g->slab.axes[ROWS].pitch;
    for (int64_t i = 0; i < patch_sheets(patch); i++) {
        Sheet sheet = slab_sheet(&g->slab, patch, i);
        for (int64_t r = 0; r < min_i64(2, rows.count); r++) {
            int64_t row = r + rows.skipped;
            int64_t to = sheet.y + (rows.start + r) * down->y_step + columns.start * across->y_step;
            int64_t from = 2 * sheet.place + row % 2 * results.pitch + row / 2 * pitch;
            g->o->loops->put(
                (Brick){y + to * size, g->v->y.filter, 2 * down->y_step, across->y_step},
                (Brick){results.data + (from + columns.skipped) * size, 2 * results.pitch, pitch,
                        1},
                filters, divide_up(rows.count - r, 2), columns.count);
        }
    }
}

static void convolve_patch(void *job, int64_t index, int worker) {
    Winograd *g = job;
    const Operands *o = g->o;
    const Convolution *v = g->v;
    char *scratch = g->scratch + worker * g->scratch_size;
    int64_t shares = divide_up(v->filters, g->filters), size = o->size;
    int64_t top = index % shares * g->filters, end = min_i64(top + g->filters, v->filters);
    int64_t group = index / shares / g->slab.patches;
    Patch patch = slab_patch(&g->slab, index / shares % g->slab.patches);
    Rows results = {scratch + g->results_at, 2 * g->slab.places};
    transform_patch(g, scratch, &patch, group);
    for (int64_t filters; top < end && !interrupt_pending(); top += filters) {
        filters = min_i64(BAND_FILTERS, end - top);
        for (int64_t f = 0; f < filters; f++) {
            const char *w =
                o->w + (v->w.start + group * v->w.group + (top + f) * v->w.filter) * size;
            o->loops->transform_filter(scratch + g->weights_at + f * g->weight_pitch * size,
                                       g->weights_apart, w, g->sources);
        }
        multiply_points(g, scratch, filters, patch.places);
        for (int64_t f = 0; f < filters; f++) {
            const char *bias = o->bias ? o->bias + (group * v->bias.group + top + f) * size : NULL;
            const char *sums = scratch + g->sums_at + f * g->sum_pitch * size;
            Rows pair = {results.data + 2 * f * results.pitch * size, results.pitch};
            if (!o->loops->transform_sums(pair, sums, g->sums_apart, patch.places, bias))
                g->is_finite = false;
        }
        store_patch(g, &patch, o->y + (group * v->y.group + top * v->y.filter) * size, results,
                    filters);
    }
}

static void share_scratch(Winograd *g) {
    int64_t size = g->o->size, *used = &g->scratch_size;
    g->weight_pitch = odd_pitch(g->sources);
    g->sum_pitch = odd_pitch(g->slab.places);
    g->data_apart = odd_pitch(g->sources * g->slab.places);
    g->weights_apart = odd_pitch(BAND_FILTERS * g->weight_pitch);
    g->sums_apart = odd_pitch(BAND_FILTERS * g->sum_pitch);
    set_aside(used, slab_room(&g->slab, SLAB_CHANNELS) * size);
    g->data_at = set_aside(used, WINOGRAD_POINTS * g->data_apart * size);
    g->weights_at = set_aside(used, WINOGRAD_POINTS * g->weights_apart * size);
    g->sums_at = set_aside(used, WINOGRAD_POINTS * g->sums_apart * size);
    g->results_at = set_aside(used, 4 * BAND_FILTERS * g->slab.places * size);
}

bool winograd_convolve(Ctx *c, const Operands *o, const Convolution *v, bool *is_finite) {
    int64_t layers = v->axes[LAYERS].taps, width = o->loops->width;
    Winograd g = {o, v, .sources = v->channels * layers, .is_finite = true};
    Convolution squares = in_squares(*v);
    double cycles = (double)(WINOGRAD_POINTS * layers * v->filters) / (double)width;
    int workers = workers_for(cycles * (double)convolution_places(&squares) *
                              (double)(v->groups * v->channels));
    g.slab = slab_plan(&squares, PATCH_SQUARES, cycles, width);
    g.filters = filters_per_task(&g.slab, o, v->filters, workers);
    share_scratch(&g);

    int64_t taps = SLAB_CHANNELS * layers * WINOGRAD_POINTS;
    int64_t listed = (taps + DEPTH) * (int64_t)sizeof(int64_t);
    Buffer *scratch = buffer_new(c, (size_t)(listed + workers * g.scratch_size));
    if (!scratch) return false;
    g.taps = (int64_t *)scratch->data;
    g.panel_rows = g.taps + taps;
    g.scratch = scratch->data + listed;
    slab_list_taps(&g.slab, SLAB_CHANNELS, g.taps);
    for (int64_t i = 0; i < DEPTH; i++) g.panel_rows[i] = i * width;

    int64_t tasks = v->groups * g.slab.patches * divide_up(v->filters, g.filters);
    bool ok = parallel_for(c, tasks, workers, convolve_patch, &g) && keep_going(c);
    buffer_release(scratch);
    *is_finite = g.is_finite;
    return ok;
}
