/* window.h: the geometry of a window that slides over the last axes of an array.
 *
 * Along each axis, tap j of the window at place i meets element i * stride + j * dilation - before.
 * One that is not in the array is padding, so the padding at the far end needs no setting: it
 * follows from the number of places. `before` is negative where the first elements are skipped.
 *
 * A routine's settings start with its window, as _window_settings in windows.tns lays it out.
 *
 * These routines need no more than that. All their arrays are f32, or all f64, and the cores have
 * the window's rank. `x` has the elements, `g` a number for each place, and `w` one for each tap;
 * but where the window's last axis has one tap, `w` may have a weight for each place along it.
 *     window_sum(x, w)        the sum of the products at each place; the padding is 0
 *     window_spread(g, w)     its gradient for x
 *     window_weights(x, g)    its gradient for w
 *     window_max(x, w)        the largest product; a further setting is the padding
 *     window_argmax(x, w)     the row-major number of the first tap that gives it
 *     window_route(g, taps)   for each element, the sum of `g` over the places whose tap meets it
 * The first two may have a third input, a bias, which is shaped like the weights of one tap. */
#pragma once

#include "tensor/routine.h"

enum { MAX_WINDOW_RANK = 5 }; /* four axes, and the channels if they come last */

typedef struct {
    int64_t size, stride, dilation, before;
} WindowAxis;

enum { WINDOW_SIZE, WINDOW_STRIDE, WINDOW_DILATION, WINDOW_BEFORE, WINDOW_AXIS_SETTINGS };

static inline int window_rank(const Routine *routine) { return (int)routine->settings[0].whole; }

/* Where the settings of one of its axes start, counting those from 0. */
static inline int window_setting(int axis) { return 1 + axis * WINDOW_AXIS_SETTINGS; }

static inline WindowAxis window_axis(const Routine *routine, int axis) {
    const Setting *at = &routine->settings[window_setting(axis)];
    return (WindowAxis){at[WINDOW_SIZE].whole, at[WINDOW_STRIDE].whole, at[WINDOW_DILATION].whole,
                        at[WINDOW_BEFORE].whole};
}

/* The routine's own settings. */
static inline const Setting *after_window(const Routine *routine) {
    return &routine->settings[window_setting(window_rank(routine))];
}

/* From the first tap to the last, both included. */
static inline int64_t window_span(WindowAxis axis) { return (axis.size - 1) * axis.dilation + 1; }

static inline int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

/* Taps that are this many apart lie a whole number of strides apart. */
static inline int64_t window_period(WindowAxis axis) {
    return axis.stride / common_divisor(axis.stride, axis.dilation);
}

/* a / b rounded down, for b > 0 and `a` of either sign. */
static inline int64_t divide_down(int64_t a, int64_t b) { return a / b - (a % b < 0); }
