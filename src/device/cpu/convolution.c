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
    BAND_FILTERS = 48,   /* whose weights stay near while the places go by */
    DEPTH = 288,         /* the taps of one run of sums */
    PACKED_FILTERS = 32, /* for each task */
    PACKED_RUN = 16,     /* of each in turn, since transposed filters lie side by side */
};

typedef struct {
    const Operands *o;
    Slab slab;
    int64_t taps, channels, filters; /* the last two at a time */
    BrickCopy *put;
    const int64_t *offsets;
    int64_t pitch; /* of the sums */
    char *scratch;
    int64_t scratch_size, sums_at; /* after the slab */
} Direct;

static void store_patch(const Direct *d, const Patch *patch, char *y, char *sums, int64_t filters) {
    const Convolution *v = &d->slab.v;
    for (int64_t i = 0; i < patch_sheets(patch); i++) {
        Sheet sheet = slab_sheet(&d->slab, patch, i);
        Brick to = {y + sheet.y * d->o->size, v->y.filter, v->axes[ROWS].y_step,
                    v->axes[COLUMNS].y_step};
        Brick from = {sums + sheet.place * d->o->size, d->pitch, d->slab.axes[ROWS].pitch, 1};
        d->put(to, from, filters, patch->size[ROWS], patch->size[COLUMNS]);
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
            Rows sums = {scratch + d->sums_at + (f - top) * d->pitch * size, d->pitch};
            const char *bias = o->bias ? o->bias + (group * v->bias.group + f) * size : NULL;
            do {
                if (interrupt_pending()) return;
                Taps taps = {scratch, d->offsets + done, min_i64(DEPTH, depth - done)};
                o->loops->multiply(sums, (Rows){o->w + (at + done) * size, v->w.filter}, taps,
                                   filters, patch.places, first || done, bias);
            } while ((done += DEPTH) < depth);
            if (first + channels == v->channels)
                store_patch(d, &patch, o->y + (group * v->y.group + f * v->y.filter) * size,
                            sums.data, filters);
        }
    } while ((first += d->channels) < v->channels);
}

static bool convolve_directly(Ctx *c, const Operands *o, const Convolution *v, BrickCopy *put) {
    Direct d = {o, .taps = convolution_taps(v), .put = put};
    double cycles = (double)d.taps * (double)v->filters / (double)o->loops->width;
    int workers = workers_for((cycles + 1) * (double)convolution_places(v) *
                              (double)(v->groups * (v->channels + 1)));
    d.slab = slab_plan(v, PATCH_OUTPUTS, cycles, o->loops->width);
    d.channels = even_share(max_i64(v->channels, 1), DEPTH / max_i64(d.taps, 2));
    d.filters = filters_per_task(&d.slab, o, TASK_FILTERS, workers);
    d.pitch = odd_pitch(d.slab.places);

    int64_t depth = d.channels * d.taps, listed = round_up(depth * (int64_t)sizeof(int64_t), 64);
    set_aside(&d.scratch_size, slab_room(&d.slab, d.channels) * o->size);
    d.sums_at = set_aside(&d.scratch_size, d.filters * d.pitch * o->size);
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

static bool convolve_dense(Ctx *c, const Operands *o, const Convolution *v) {
    if (!winograd_suits(v)) return convolve_directly(c, o, v, o->loops->put);
    bool is_finite;
    return winograd_convolve(c, o, v, &is_finite) &&
           (is_finite || convolve_directly(c, o, v, o->loops->mend));
}

static bool has_dense_filters(const Convolution *v) {
    int64_t step = 1;
    for (int i = SLIDES; i--; step *= v->axes[i].taps)
        if (v->axes[i].taps > 1 && v->axes[i].w_step != step) return false;
    return v->channels <= 1 || v->w.channel == step;
}

typedef struct {
    const Operands *o;
    const Convolution *v;
    int64_t *offsets, depth; /* of the weights of a filter */
    char *packed;
} Packing;

static void pack_filters(void *job, int64_t index, int worker) {
    (void)worker;
    const Packing *p = job;
    const Convolution *v = p->v;
    int64_t size = p->o->size, end = min_i64((index + 1) * PACKED_FILTERS, v->groups * v->filters);
    for (int64_t done = 0; done < p->depth; done += PACKED_RUN) {
        for (int64_t i = index * PACKED_FILTERS; i < end; i++) {
            int64_t at = v->w.start + i / v->filters * v->w.group + i % v->filters * v->w.filter;
            mover((size_t)size)
                ->gather(p->packed + (i * p->depth + done) * size, p->o->w + at * size,
                         p->offsets + done, (int)min_i64(PACKED_RUN, p->depth - done));
        }
    }
}

/* With a dense copy of the weights, which a transposed convolution always needs. */
static bool convolve_packed(Ctx *c, const Operands *o, const Convolution *v) {
    int64_t taps = convolution_taps(v), filters = v->groups * v->filters, used = 0;
    Packing p = {o, v, .depth = v->channels * taps};
    set_aside(&used, p.depth * (int64_t)sizeof(int64_t));
    int64_t packed_at = set_aside(&used, filters * p.depth * o->size);
    Buffer *scratch = buffer_new(c, (size_t)used);
    if (!scratch) return false;
    p.offsets = (int64_t *)scratch->data;
    p.packed = scratch->data + packed_at;
    for (int64_t i = 0; i < p.depth; i++)
        p.offsets[i] = i < taps ? convolution_tap_offset(v, i) : p.offsets[i - taps] + v->w.channel;

    Operands packed = *o;
    Convolution dense = *v;
    packed.w = p.packed;
    dense.w = (Steps){.group = v->filters * p.depth, .filter = p.depth, .channel = taps};
    bool ok = parallel_for(c, divide_up(filters, PACKED_FILTERS),
                           workers_for((double)(filters * p.depth)), pack_filters, &p) &&
              convolve_dense(c, &packed, &dense);
    buffer_release(scratch);
    return ok;
}

typedef struct {
    Ctx *c;
    Operands o;
} Item;

static bool convolve_pass(void *state, const Convolution *v) {
    Item *item = state;
    return (has_dense_filters(v) ? convolve_dense : convolve_packed)(item->c, &item->o, v);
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
