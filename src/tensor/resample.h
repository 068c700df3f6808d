/* resample.h: the inputs and setting of the routine `resample`, a product with a banded matrix.
 *
 * It takes samples [n, width], f32 or f64; i64 starts [m, 1], which never fall; and weights
 * [m, taps]. Row i of the result is the sum over t, in order, of weights[i, t] times the row
 * starts[i] + t of the samples, or the nearest row that they have. A weight of 0 is passed over.
 *
 * Transposed, it takes [m, width] and gives [n, width], adding in the order of i and then t. */
#pragma once

enum { RESAMPLE_SAMPLES, RESAMPLE_STARTS, RESAMPLE_WEIGHTS };
enum { RESAMPLE_TRANSPOSED };
