/* convolution.h: the routines of convolution, in the one form that the devices' kernels know.
 *
 *     y[group, filter, i] = bias[group, filter] + the sum over channel and j of
 *         w[group, filter, channel, j] * x[group, channel, i * stride + j * dilation - before]
 *
 * i and j run over four axes: the images, then depth, height and width. x is zero outside itself.
 * A transposed convolution is several of these, one for each phase of its stride, so it multiplies
 * no inserted zeros. The gradient of the weights is the same sum, taken over i. */
#pragma once

#include "device/work.h"
#include "tensor/window.h"

enum { IMAGES, LAYERS, ROWS, COLUMNS, SLIDES };

/* How the window moves along an axis. Steps and starts count elements. */
typedef struct {
    int64_t inputs, taps, outputs;
    int64_t stride, dilation, before;
    int64_t first; /* where the outputs start, in a result that is made in parts */
    int64_t x_step, w_step, y_step;
} Slide;

typedef struct {
    int64_t start, group, filter, channel;
} Steps;

typedef struct {
    int64_t groups, channels, filters;
    int64_t all_filters; /* of a result that is made in parts */
    Slide axes[SLIDES];
    Steps x, w, y, bias;
} Convolution;

static inline int64_t convolution_taps(const Convolution *v) {
    return v->axes[LAYERS].taps * v->axes[ROWS].taps * v->axes[COLUMNS].taps;
}

static inline int64_t convolution_places(const Convolution *v) {
    int64_t places = 1;
    for (int i = 0; i < SLIDES; i++) places *= v->axes[i].outputs;
    return places;
}

/* How far each tap lies from the first, in the weights. */
int64_t convolution_tap_offset(const Convolution *v, int64_t tap);

/* Visits, until one fails, the convolutions that fill an item of the result of `convolve` or
 * `convolve_transposed`. One with no channels gives the bias alone. */
typedef bool ConvolutionVisit(void *state, const Convolution *v);
bool convolution_each_pass(const Work *work, ConvolutionVisit *visit, void *state);

/* For `convolve_weights`, whose inputs are x and y. */
Convolution convolution_of_weights(const Work *work);
