/* convolution.h: the arrays and settings of the routines of convolution.
 *
 *     convolve             x, w, bias -> y     x     [image, group, channel, *sizes]
 *     convolve_transposed  y, w, bias -> x     w     [group, filter, channel, *kernel]
 *     convolve_weights     x, y -> w           y     [image, group, filter, *places]
 *                                              bias  [group, the result's third axis], if any
 *
 * The settings are the window; for each of its axes, where this part of the result starts; and the
 * size of the whole result's third axis. */
#pragma once

#include "tensor/window.h"

enum { DATA, WEIGHTS, BIAS };

/* These count back from the window's axes. */
enum { IMAGE_AXIS = -3, GROUP_AXIS, CHANNEL_AXIS, WEIGHT_GROUP_AXIS = -3, FILTER_AXIS };
