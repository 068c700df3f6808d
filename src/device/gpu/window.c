/* window.c: the routines of tensor/window.h. kernels/gpu/window.k names their words. */
#include "tensor/window.h"

#include "device/gpu/primitive.h"
#include "device/gpu/routines.h"
#include "device/gpu/texts.h"

/* As in the kernels. */
typedef enum { SUM, MAX, ARGMAX, SPREAD, ROUTE, WEIGHTS } Making;
enum { WIDTH = 32 };

typedef struct {
    const Work *work;
    Making making;
    const Array *places; /* any array that has their shape */
    int64_t taps, channels, count;
} Job;

static void add_axes(Dispatch *d, const Job *job) {
    const Work *work = job->work;
    int rank = window_rank(&work->routine);
    int64_t tap_pitch = job->taps;
    for (int i = rank; i < MAX_WINDOW_RANK; i++) dispatch_words(d, 1, 1, 1, 0, 1, 0, 0, 1, 0, 0, 1);
    for (int axis = -rank; axis < 0; axis++) {
        WindowAxis w = window_axis(&work->routine, rank + axis);
        bool is_transposed = job->making == SPREAD || job->making == ROUTE;
        int64_t period = window_period(w);
        tap_pitch /= w.size;
        dispatch_words(d, w.size, w.stride, w.dilation, w.before, is_transposed ? period : 1,
                       is_transposed ? -period * w.dilation / w.stride : w.dilation, tap_pitch,
                       array_size(&work->in[0], axis), array_stride(&work->in[0], axis),
                       array_stride(&work->in[1], axis), array_size(job->places, axis));
    }
}

static bool run_groups(Ctx *c, Gpu *gpu, const Job *job, int64_t first, int64_t count) {
    const Work *work = job->work;
    double fill =
        job->making == MAX || job->making == ARGMAX ? after_window(&work->routine)->real : 0;
    Dispatch d;
    dispatch_begin(&d, c, gpu);
    dispatch_words(&d, first, job->making, job->count, job->channels,
                   scalar_from_double(work->out.dtype, fill).i64, work->count > 2);
    add_axes(&d, job);
    dispatch_word(&d, dispatch_write(&d, &work->out));
    const Array *inputs[] = {&work->in[0], &work->in[1], &work->in[work->count - 1]};
    for (int i = 0; i < 3; i++) dispatch_word(&d, dispatch_read(&d, inputs[i]));
    for (int i = 0; i < 3; i++) dispatch_walk(&d, &inputs[i]->layout, work_batch_axes(work));
    const char *kernel = job->making == WEIGHTS ? window_weights_text : window_fold_text;
    return dispatch_primitive(&d, TEXTS(float_definitions(work->out.dtype), window_text, kernel),
                              count);
}

static Making making_of(RoutineId id) {
    switch (id) {
    case ROUTINE_window_max: return MAX;
    case ROUTINE_window_argmax: return ARGMAX;
    case ROUTINE_window_spread: return SPREAD;
    case ROUTINE_window_route: return ROUTE;
    case ROUTINE_window_weights: return WEIGHTS;
    default: return SUM;
    }
}

bool gpu_window(Ctx *c, Gpu *gpu, const Work *work) {
    Job job = {work, making_of(work->routine.id), &work->out, .taps = 1, .channels = 1};
    job.count = shape_size(&work->out.layout.shape);
    int rank = window_rank(&work->routine);
    for (int i = 0; i < rank; i++) job.taps *= window_axis(&work->routine, i).size;
    if (job.making != ROUTE)
        job.channels = array_size(job.making == WEIGHTS ? &work->out : &work->in[1], -1) /
                       window_axis(&work->routine, rank - 1).size;
    int64_t groups = divide_up(job.count, GROUP_SIZE), turns = job.taps; /* of each thread */
    if (job.making == WEIGHTS) {
        job.places = &work->in[1];
        groups = job.count / job.channels * divide_up(job.channels, WIDTH);
        job.count = shape_size(&job.places->layout.shape) / work_item_count(work) / job.channels;
        turns = divide_up(job.count * min_i64(job.channels, WIDTH), GROUP_SIZE);
    }
    int64_t step = gpu->info.units * max_i64((1 << 18) / turns, 4);
    for (int64_t first = 0; first < groups; first += step)
        if ((first && !gpu_pause(c, gpu)) ||
            !run_groups(c, gpu, &job, first, min_i64(step, groups - first)))
            return false;
    return true;
}
