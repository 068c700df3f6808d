/* convolution_weights.c: the gradient of a convolution's weights: the product of the taps of a slab
 * and the result's cotangent, turned so that vectors run along the filters.
 *
 * A task makes the weights of some channels and filters. If those are too few for the threads, the
 * patches are dealt into heaps, which are summed apart and then added in order. The heaps depend on
 * the shapes alone. */
#include <math.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/threads.h"
#include "device/cpu/routines.h"
#include "device/cpu/slab.h"

enum {
    PATCH_OUTPUTS = 256,
    TASK_TAPS = 576,
    TASK_CHANNELS = 128,
    TASK_WEIGHTS = 1 << 15,
    ENOUGH_TASKS = 32,
    HEAP_PRODUCTS = 1 << 19, /* at least */
};

typedef struct {
    const Operands *o;
    Slab slab;
    int64_t taps, channels, filters; /* the last two for each task */
    int64_t heaps, weights_size;
    char *others; /* the weights of the heaps after the first */
    const int64_t *offsets;
    char *scratch;
    int64_t scratch_size, sums_at, panel_at, places_at; /* after the slab */
} Gradient;

static int64_t list_places(const Slab *slab, const Patch *patch, int64_t *places) {
    int64_t count = 0;
    for (int64_t i = 0; i < patch_sheets(patch); i++) {
        int64_t first = slab_sheet(slab, patch, i).place;
        for (int64_t r = 0; r < patch->size[ROWS]; r++, first += slab->axes[ROWS].pitch)
            for (int64_t j = 0; j < patch->size[COLUMNS]; j++) places[count++] = first + j;
    }
    return count;
}

static void fill_panel(const Gradient *g, const Patch *patch, char *panel, char *y,
                       int64_t filters) {
    const Convolution *v = &g->slab.v;
    int64_t size = g->o->size, pitch = g->o->loops->width * size;
    int64_t rows = patch->size[ROWS], run = patch->size[COLUMNS], step = v->axes[COLUMNS].y_step;
    if (v->axes[ROWS].y_step == run * step) run *= rows, rows = 1;
    for (int64_t i = 0; i < patch_sheets(patch); i++) {
        char *from = y + slab_sheet(&g->slab, patch, i).y * size;
        for (int64_t r = 0; r < rows; r++, panel += run * pitch)
            mover((size_t)size)
                ->copy((Plane){panel, pitch, size},
                       (Plane){from + r * v->axes[ROWS].y_step * size, step * size,
                               v->y.filter * size},
                       run, filters);
    }
}

static void sum_heap(void *job, int64_t index, int worker) {
    const Gradient *g = job;
    const Operands *o = g->o;
    const Convolution *v = &g->slab.v;
    int64_t shares = divide_up(v->filters, g->filters), bands = divide_up(v->channels, g->channels);
    int64_t top = index % shares * g->filters, filters = min_i64(g->filters, v->filters - top);
    int64_t first = index / shares % bands * g->channels, size = o->size;
    int64_t channels = min_i64(g->channels, v->channels - first), width = o->loops->width;
    int64_t group = index / shares / bands % v->groups, heap = index / shares / bands / v->groups;

    char *scratch = g->scratch + worker * g->scratch_size, *panel = scratch + g->panel_at;
    int64_t *places = (int64_t *)(scratch + g->places_at);
    Rows sums = {scratch + g->sums_at, odd_pitch(g->filters)};
    Taps taps = {scratch, g->offsets, channels * g->taps};
    memset(sums.data, 0, (size_t)(g->places_at - g->sums_at));
    int64_t end = (heap + 1) * g->slab.patches / g->heaps;
    for (int64_t i = heap * g->slab.patches / g->heaps; i < end && !interrupt_pending(); i++) {
        Patch patch = slab_patch(&g->slab, i);
        int64_t count = list_places(&g->slab, &patch, places);
        memset(scratch, 0, (size_t)g->sums_at);
        slab_fill(&g->slab, o, &patch, scratch, group, first, channels);
        for (int64_t f = 0; f < filters; f += width) {
            char *y = o->y + (group * v->y.group + (top + f) * v->y.filter) * size;
            fill_panel(g, &patch, panel, y, min_i64(width, filters - f));
            o->loops->correlate((Rows){sums.data + f * size, sums.pitch}, taps, places, count,
                                panel, min_i64(width, filters - f));
        }
    }
    char *w = heap ? g->others + (heap - 1) * g->weights_size : o->w;
    w += (group * v->w.group + top * v->w.filter + first * v->w.channel) * size;
    mover((size_t)size)
        ->copy((Plane){w, v->w.filter * size, size}, (Plane){sums.data, size, sums.pitch * size},
               filters, taps.count);
}

static bool find_weights(Ctx *c, const Operands *o, const Convolution *v) {
    Gradient g = {o, .taps = convolution_taps(v)};
    int64_t size = o->size, width = o->loops->width;
    g.slab = slab_plan(v, PATCH_OUTPUTS, 0, 1);
    g.channels = even_share(v->channels, min_i64(TASK_CHANNELS, TASK_TAPS / g.taps));
    int64_t depth = g.channels * g.taps, weights = v->groups * v->filters * v->channels * g.taps;
    g.filters = round_up(even_share(v->filters, round_up(TASK_WEIGHTS / depth, width)), width);
    int64_t tasks =
        v->groups * divide_up(v->channels, g.channels) * divide_up(v->filters, g.filters);
    double products = (double)weights * (double)convolution_places(v);
    g.heaps = min_i64(g.slab.patches, divide_up(ENOUGH_TASKS, tasks));
    g.heaps = (int64_t)fmax(1, fmin((double)g.heaps, products / HEAP_PRODUCTS));
    g.weights_size = round_up(weights * size, 64);
    int workers = workers_for(products / (double)min_i64(width, v->filters));

    int64_t shared = 0;
    set_aside(&shared, depth * (int64_t)sizeof(int64_t));
    int64_t others_at = set_aside(&shared, (g.heaps - 1) * g.weights_size);
    set_aside(&g.scratch_size, slab_room(&g.slab, g.channels) * size);
    g.sums_at = set_aside(&g.scratch_size, depth * odd_pitch(g.filters) * size);
    g.panel_at = set_aside(&g.scratch_size, PATCH_OUTPUTS * width * size);
    g.places_at = set_aside(&g.scratch_size, PATCH_OUTPUTS * sizeof(int64_t));
    Buffer *scratch = buffer_new(c, (size_t)(shared + workers * g.scratch_size));
    if (!scratch) return false;
    slab_list_taps(&g.slab, g.channels, (int64_t *)scratch->data);
    g.offsets = (const int64_t *)scratch->data;
    g.others = scratch->data + others_at;
    g.scratch = scratch->data + shared;
    bool ok = parallel_for(c, tasks * g.heaps, workers, sum_heap, &g) && keep_going(c);
    for (int64_t heap = 1; ok && heap < g.heaps; heap++)
        o->loops->add(o->w, g.others + (heap - 1) * g.weights_size, weights);
    buffer_release(scratch);
    return ok;
}

bool cpu_convolve_weights(Ctx *c, const Work *work) {
    DType dtype = work->out.dtype;
    Convolution v = convolution_of_weights(work);
    for (int64_t i = 0; i < work_item_count(work); i++) {
        Operands o = {loops.convolution[dtype], (int64_t)dtype_size(dtype),
                      .x = work_item(work, &work->in[0], i), .y = work_item(work, &work->in[1], i),
                      .w = work_item(work, &work->out, i)};
        if (!find_weights(c, &o, &v)) return false;
    }
    return true;
}
