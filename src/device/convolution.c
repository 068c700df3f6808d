#include "device/convolution.h"

#include "tensor/convolution.h"

int64_t convolution_tap_offset(const Convolution *v, int64_t tap) {
    int64_t offset = 0;
    for (int i = SLIDES; i--; tap /= v->axes[i].taps)
        offset += tap % v->axes[i].taps * v->axes[i].w_step;
    return offset;
}

static const Slide still = {.inputs = 1, .taps = 1, .outputs = 1, .stride = 1, .dilation = 1};

static Convolution describe(const Work *work, const Array *x, const Array *w, const Array *y) {
    int rank = window_rank(&work->routine);
    int image = IMAGE_AXIS - rank, group = GROUP_AXIS - rank, channel = CHANNEL_AXIS - rank;
    int w_group = WEIGHT_GROUP_AXIS - rank, filter = FILTER_AXIS - rank;
    Convolution v = {
        .groups = array_size(x, group),
        .channels = array_size(x, channel),
        .filters = array_size(y, channel),
        .all_filters = after_window(&work->routine)[rank].whole,
        .axes = {still, still, still, still},
        .x = {.group = array_stride(x, group), .channel = array_stride(x, channel)},
        .w = {0, array_stride(w, w_group), array_stride(w, filter), array_stride(w, channel)},
        .y = {.group = array_stride(y, group), .filter = array_stride(y, channel)},
        .bias = {.group = work->count > BIAS ? array_stride(&work->in[BIAS], -2) : 0, .filter = 1},
    };
    Slide *images = &v.axes[IMAGES];
    images->inputs = images->outputs = array_size(x, image);
    images->x_step = array_stride(x, image), images->y_step = array_stride(y, image);
    for (int axis = -rank; axis < 0; axis++) {
        WindowAxis a = window_axis(&work->routine, rank + axis);
        v.axes[SLIDES + axis] = (Slide){array_size(x, axis),
                                        a.size,
                                        array_size(y, axis),
                                        a.stride,
                                        a.dilation,
                                        a.before,
                                        after_window(&work->routine)[rank + axis].whole,
                                        array_stride(x, axis),
                                        array_stride(w, axis),
                                        array_stride(y, axis)};
    }
    return v;
}

static bool is_pointwise(const Slide *s) {
    return s->taps == 1 && s->before == 0 && s->inputs == s->outputs &&
           (s->stride == 1 || s->outputs == 1);
}

/* Rows are made as long as can be: axes of one element go, and those with no window are joined. */
static Convolution simplified(Convolution v) {
    Slide *axes = v.axes;
    for (int i = LAYERS; i < SLIDES; i++) {
        Slide *outer = &axes[i - 1], *s = &axes[i];
        if (!is_pointwise(s)) continue;
        if (s->outputs == 1) {
            *s = *outer;
        } else if (is_pointwise(outer) && outer->x_step == s->inputs * s->x_step &&
                   outer->y_step == s->outputs * s->y_step) {
            s->inputs = s->outputs *= outer->outputs;
        } else {
            continue;
        }
        for (int j = i - 1; j >= 0; j--) axes[j] = j ? axes[j - 1] : still;
    }
    return v;
}

/* The data and the result change places, and so do the channels and the filters. */
static Convolution reversed(Convolution v) {
    Convolution r = v;
    r.channels = v.filters, r.filters = v.channels;
    r.w.channel = v.w.filter, r.w.filter = v.w.channel;
    r.x.group = v.y.group, r.x.channel = v.y.filter;
    r.y.group = v.x.group, r.y.filter = v.x.channel;
    for (int i = 0; i < SLIDES; i++) {
        r.axes[i].inputs = v.axes[i].outputs, r.axes[i].outputs = v.axes[i].inputs;
        r.axes[i].x_step = v.axes[i].y_step, r.axes[i].y_step = v.axes[i].x_step;
    }
    return r;
}

/* Taps that are this many apart reach the same results of a transposed convolution. */
static int64_t period_of(const Slide *s) {
    return s->stride / common_divisor(s->stride, s->dilation);
}

/* In `v`, tap t of input i adds to output i * stride + t * dilation - before. The outputs of one
 * phase are a plain convolution with some of the taps, backwards. */
static bool each_phase(const Convolution *v, int axis, ConvolutionVisit *visit, void *state) {
    if (axis == SLIDES) {
        Convolution pass = simplified(*v);
        return visit(state, &pass);
    }
    const Slide *s = &v->axes[axis];
    int64_t period = period_of(s), dilation = period * s->dilation / s->stride;
    for (int64_t tap = 0; tap < min_i64(period, s->taps); tap++) {
        int64_t reach = tap * s->dilation - s->before, strides = divide_down(reach, s->stride);
        int64_t phase = reach - strides * s->stride, taps = divide_up(s->taps - tap, period);
        if (phase >= s->outputs) continue;
        Convolution part = *v;
        part.w.start += (tap + (taps - 1) * period) * s->w_step;
        part.y.start += phase * s->y_step;
        part.axes[axis] = (Slide){s->inputs,
                                  taps,
                                  divide_up(s->outputs - phase, s->stride),
                                  1,
                                  dilation,
                                  strides + (taps - 1) * dilation,
                                  (s->first + phase) / s->stride,
                                  s->x_step,
                                  -period * s->w_step,
                                  s->stride * s->y_step};
        if (!each_phase(&part, axis + 1, visit, state)) return false;
    }
    return true;
}

bool convolution_each_pass(const Work *work, ConvolutionVisit *visit, void *state) {
    if (work->routine.id == ROUTINE_convolve) {
        Convolution v = simplified(describe(work, &work->in[DATA], &work->in[WEIGHTS], &work->out));
        return visit(state, &v);
    }
    Convolution v = reversed(describe(work, &work->out, &work->in[WEIGHTS], &work->in[DATA]));
    Convolution blank = v;
    bool has_gaps = false;
    blank.channels = 0;
    for (int i = 0; i < SLIDES; i++) {
        has_gaps |= min_i64(period_of(&v.axes[i]), v.axes[i].taps) < v.axes[i].stride;
        blank.axes[i].taps = blank.axes[i].stride = 1;
    }
    return (!has_gaps || visit(state, &blank)) && each_phase(&v, 0, visit, state);
}

Convolution convolution_of_weights(const Work *work) {
    return simplified(describe(work, &work->in[0], &work->out, &work->in[1]));
}
