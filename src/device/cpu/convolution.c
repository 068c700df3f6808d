/* convolution.c: a convolution as a product of its weights, where they lie, and the taps of a slab.
 * A task makes one patch for some filters. Each result is summed in an order that depends on the
 * shape of the weights alone, so neither threads nor the memory budget change a bit. */
#include <string.h>

#include "base/interrupt.h"
#include "base/threads.h"
#include "device/cpu/routines.h"
#include "device/cpu/winograd.h"
#include "tensor/convolution.h"

enum {
    PATCH_OUTPUTS = 512,
    TASK_FILTERS = 192,
    BAND_FILTERS = 48, /* whose weights stay near while the places go by */
    DEPTH = 288,       /* the taps of one run of sums */
};

typedef struct {
    const Operands *o;
    Slab slab;
    int64_t taps, channels, filters; /* the last two at a time */
    bool packs_weights;
    const int64_t *offsets;
    int64_t pitch; /* of the sums */
    char *scratch;
    int64_t scratch_size, sums_at, weights_at; /* after the slab */
} Direct;

static bool has_dense_filters(const Convolution *v) {
    int64_t step = 1;
    for (int i = SLIDES; i--; step *= v->axes[i].taps)
        if (v->axes[i].taps > 1 && v->axes[i].w_step != step) return false;
    return v->channels == 1 || v->w.channel == step;
}

static Rows weights_of(const Direct *d, char *scratch, char *w, int64_t filters, int64_t channels) {
    const Convolution *v = &d->slab.v;
    if (!d->packs_weights) return (Rows){w, v->w.filter};
    int64_t size = d->o->size;
    Rows packed = {scratch + d->weights_at, channels * d->taps};
    for (int64_t tap = 0; tap < d->taps; tap++) {
        Plane to = {packed.data + tap * size, packed.pitch * size, d->taps * size};
        Plane from = {w + convolution_tap_offset(v, tap) * size, v->w.filter * size,
                      v->w.channel * size};
        mover((size_t)size)->copy(to, from, filters, channels);
    }
    return packed;
}

static void store_patch(const Direct *d, const Patch *patch, char *y, char *sums, int64_t filters) {
    const Convolution *v = &d->slab.v;
    for (int64_t i = 0; i < patch_sheets(patch); i++) {
        Sheet sheet = slab_sheet(&d->slab, patch, i);
        Brick to = {y + sheet.y * d->o->size, v->y.filter, v->axes[ROWS].y_step,
                    v->axes[COLUMNS].y_step};
        Brick from = {sums + sheet.place * d->o->size, d->pitch, d->slab.axes[ROWS].pitch, 1};
        d->o->loops->copy(to, from, filters, patch->size[ROWS], patch->size[COLUMNS]);
    }
}

static void convolve_patch(void *job, int64_t index, int worker) {
    const Direct *d = job;
    const Operands *o = d->o;
    const Convolution *v = &d->slab.v;
    char *scratch = d->scratch + worker * d->scratch_size;
    int64_t shares = divide_up(v->filters, d->filters), size = o->size;
    int64_t top = index % shares * d->filters, end = min_i64(top + d->filters, v->filters);
    int64_t group = index / shares / d->slab.patches, first = 0;
    Patch patch = slab_patch(&d->slab, index / shares % d->slab.patches);
    memset(scratch, 0, (size_t)d->sums_at);
    do {
        int64_t channels = min_i64(d->channels, v->channels - first), depth = channels * d->taps;
        slab_fill(&d->slab, o, &patch, scratch, group, first, channels);
        for (int64_t f = top; f < end; f += BAND_FILTERS) {
            int64_t filters = min_i64(BAND_FILTERS, end - f), done = 0;
            int64_t at = v->w.start + group * v->w.group + f * v->w.filter + first * v->w.channel;
            Rows weights = weights_of(d, scratch, o->w + at * size, filters, channels);
            Rows sums = {scratch + d->sums_at + (f - top) * d->pitch * size, d->pitch};
            const char *bias = o->bias ? o->bias + (group * v->bias.group + f) * size : NULL;
            do {
                if (interrupt_pending()) return;
                Taps taps = {scratch, d->offsets + done, min_i64(DEPTH, depth - done)};
                o->loops->multiply(sums, (Rows){weights.data + done * size, weights.pitch}, taps,
                                   filters, patch.places, first || done, bias);
            } while ((done += DEPTH) < depth);
            if (first + channels == v->channels)
                store_patch(d, &patch, o->y + (group * v->y.group + f * v->y.filter) * size,
                            sums.data, filters);
        }
    } while ((first += d->channels) < v->channels);
}

static bool convolve_directly(Ctx *c, const Operands *o, const Convolution *v) {
    Direct d = {o, .taps = convolution_taps(v), .packs_weights = !has_dense_filters(v)};
    double cycles = (double)d.taps * (double)v->filters / (double)o->loops->width;
    int workers = workers_for((cycles + 1) * (double)convolution_places(v) *
                              (double)(v->groups * (v->channels + 1)));
    d.slab = slab_plan(v, PATCH_OUTPUTS, cycles, o->loops->width);
    d.channels = max_i64(1, min_i64(v->channels, DEPTH / max_i64(d.taps, 2)));
    d.filters = filters_per_task(&d.slab, o, TASK_FILTERS, workers);
    d.pitch = odd_pitch(d.slab.places);

    int64_t depth = d.channels * d.taps, listed = round_up(depth * (int64_t)sizeof(int64_t), 64);
    set_aside(&d.scratch_size, slab_room(&d.slab, d.channels) * o->size);
    d.sums_at = set_aside(&d.scratch_size, d.filters * d.pitch * o->size);
    d.weights_at = set_aside(&d.scratch_size,
                             d.packs_weights * min_i64(d.filters, BAND_FILTERS) * depth * o->size);
    Buffer *scratch = buffer_new(c, (size_t)(listed + workers * d.scratch_size));
    if (!scratch) return false;
    slab_list_taps(&d.slab, d.channels, (int64_t *)scratch->data);
    d.offsets = (const int64_t *)scratch->data;
    d.scratch = scratch->data + listed;
    int64_t tasks = v->groups * d.slab.patches * divide_up(v->filters, d.filters);
    bool ok = parallel_for(c, tasks, workers, convolve_patch, &d) && keep_going(c);
    buffer_release(scratch);
    return ok;
}

typedef struct {
    Ctx *c;
    Operands o;
} Item;

static bool convolve_pass(void *state, const Convolution *v) {
    Item *item = state;
    bool is_done = false;
    if (winograd_suits(v) && !winograd_convolve(item->c, &item->o, v, &is_done)) return false;
    return is_done || convolve_directly(item->c, &item->o, v);
}

bool cpu_convolve(Ctx *c, const Work *work) {
    DType dtype = work->out.dtype;
    for (int64_t i = 0; i < work_item_count(work); i++) {
        Item item = {c,
                     {loops.convolution[dtype], (int64_t)dtype_size(dtype),
                      .x = work_item(work, &work->in[DATA], i),
                      .w = work_item(work, &work->in[WEIGHTS], i),
                      .y = work_item(work, &work->out, i),
                      .bias = work->count > BIAS ? work_item(work, &work->in[BIAS], i) : NULL}};
        if (!convolution_each_pass(work, convolve_pass, &item)) return false;
    }
    return true;
}

bool cpu_convolve_transposed(Ctx *c, const Work *work) { return cpu_convolve(c, work); }
