/* convolution.c: all three routines are the one kernel of convolution.k, which names their words.
 * Few weights with many places have too little for the threads, so layers of the places are summed
 * side by side, and then added. */
#include "tensor/convolution.h"

#include "base/interrupt.h"
#include "device/convolution.h"
#include "device/gpu/primitive.h"
#include "device/gpu/routines.h"
#include "device/gpu/texts.h"

enum { TILE = 64 };

typedef struct {
    Ctx *c;
    Gpu *gpu;
    const Work *work;
    bool finds_weights;
    Array out;
    int64_t columns, inner, depth, layers;
} Job;

static void add_digits(Dispatch *d, const Convolution *v, bool of_taps) {
    for (int i = SLIDES; i--;) {
        const Slide *s = &v->axes[i];
        int64_t move = of_taps ? s->dilation : s->stride;
        dispatch_words(d, of_taps ? s->taps : s->outputs, move, move * s->x_step,
                       of_taps ? s->w_step : s->y_step);
    }
    dispatch_words(d, of_taps ? max_i64(v->channels, 1) : 1, 0, v->x.channel, v->w.channel);
}

static bool run_tiles(const Job *job, const Convolution *v, int64_t first, int64_t count) {
    const Work *work = job->work;
    bool has_bias = work->count > BIAS, finds_weights = job->finds_weights;
    const Array *arrays[] = {&job->out, &work->in[1], &work->in[0], &work->in[has_bias ? BIAS : 0]};
    Steps steps[] = {finds_weights ? v->w : v->y, finds_weights ? v->y : v->w, v->x, v->bias};
    for (int i = 0; i < SLIDES; i++) steps[2].start -= v->axes[i].before * v->axes[i].x_step;

    Dispatch d;
    dispatch_begin(&d, job->c, job->gpu);
    dispatch_words(&d, first, work_item_count(work), v->groups, v->filters, job->columns,
                   job->inner, job->depth, shape_size(&work->out.layout.shape), has_bias,
                   finds_weights != (v->x.channel == 1));
    for (int i = 0; i < 4; i++) {
        int64_t start = (i ? dispatch_read : dispatch_write)(&d, arrays[i]);
        dispatch_words(&d, start + steps[i].start, steps[i].group, steps[i].filter);
    }
    for (int i = SLIDES; i--;) dispatch_words(&d, v->axes[i].inputs, v->axes[i].before);
    add_digits(&d, v, finds_weights);
    add_digits(&d, v, !finds_weights);
    arrays[0] = &work->out;
    for (int i = 0; i < 4; i++) dispatch_walk(&d, &arrays[i]->layout, work_batch_axes(work));
    return dispatch_primitive(&d, TEXTS(float_definitions(job->out.dtype), convolution_text),
                              count);
}

static int64_t tiles_of(const Job *job, const Convolution *v) {
    return work_item_count(job->work) * v->groups * divide_up(v->filters, TILE) *
           divide_up(job->columns, TILE);
}

static bool run_layers(const Job *job, const Convolution *v) {
    Gpu *gpu = job->gpu;
    int64_t tiles = job->layers * tiles_of(job, v);
    int64_t step = gpu->info.units * max_i64((1 << 18) / max_i64(job->depth, TILE), 4);
    for (int64_t first = 0; first < tiles; first += step)
        if ((first && !gpu_pause(job->c, gpu)) ||
            !run_tiles(job, v, first, min_i64(step, tiles - first)))
            return false;
    return true;
}

static bool run_pass(void *state, const Convolution *v) {
    Job *job = state;
    job->columns = convolution_places(v);
    job->depth = job->inner = v->channels * convolution_taps(v);
    return keep_going(job->c) && run_layers(job, v);
}

bool gpu_convolve(Ctx *c, Gpu *gpu, const Work *work) {
    return convolution_each_pass(work, run_pass,
                                 &(Job){c, gpu, work, .out = work->out, .layers = 1});
}

static bool add_layers(const Job *job, int64_t size) {
    Dispatch d;
    dispatch_begin(&d, job->c, job->gpu);
    dispatch_buffer(&d, job->out.buffer, false);
    dispatch_words(&d, job->layers, size, dispatch_write(&d, &job->work->out));
    return dispatch_items(&d, TEXTS(float_definitions(job->out.dtype), add_layers_text), size);
}

bool gpu_convolve_weights(Ctx *c, Gpu *gpu, const Work *work) {
    enum { LEAST_DEPTH = 512, MOST_PARTIALS = 1 << 22 };
    Convolution v = convolution_of_weights(work);
    Job job = {c, gpu, work, .finds_weights = true, .out = work->out};
    job.columns = v.channels * convolution_taps(&v);
    job.inner = convolution_places(&v);
    int64_t size = shape_size(&work->out.layout.shape);
    int64_t layers = max_i64(1, min_i64(job.inner / LEAST_DEPTH, MOST_PARTIALS / size));
    job.depth = round_up(divide_up(job.inner, layers), TILE);
    job.layers = divide_up(job.inner, job.depth);
    if (job.layers == 1) return run_layers(&job, &v);
    DType dtype = work->out.dtype;
    Buffer *partials = gpu->device.allocate(c, (size_t)(job.layers * size) * dtype_size(dtype));
    job.out = dense_line(partials, dtype, job.layers * size);
    bool ok = partials && run_layers(&job, &v) && add_layers(&job, size);
    buffer_release(partials);
    return ok;
}
