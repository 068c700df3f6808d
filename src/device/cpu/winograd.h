/* winograd.h: 3 by 3 windows with 16 multiplications for each 2 by 2 results, instead of 36.
 *
 * This is Winograd's smallest form, F(2x2, 3x3). Its only constants are halves, and a result
 * depends on its own window alone, so its error is a few roundings of the largest datum there
 * times the largest weight, for each channel. */
#pragma once

#include "device/cpu/slab.h"

bool winograd_suits(const Convolution *v);

/* The filters must be dense. The differences turn an infinity into NaN, so a result that is not
 * finite has to be summed again. */
bool winograd_convolve(Ctx *c, const Operands *o, const Convolution *v, bool *is_finite);
