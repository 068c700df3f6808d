/* signals.h: the routines of Fourier transforms and histograms.
 *
 * fourier  y[k] = scale * the sum over j < length of x[j] * exp(sign * 2 pi i j k / length), where
 *          x goes on with zeros. Of a real x, y may have just the first length / 2 + 1 elements.
 *          If y is real, x is those elements of a sequence whose others mirror them.
 *
 * fourier_planes
 *          The same along each row of a matrix, with a first length, and then along each column of
 *          that, which becomes a row of y. Neither length is over 255, and only y is scaled.
 *
 * tally    For each piece of the values, a row with the count of each bin, or the sum of its
 *          weights in order, and last that of the values in no bin. The bins lie between the edges,
 *          in f64, and the last includes its end. With only one edge, the values number the bins,
 *          and all are in range. The result is i64, or f64 for weights that are floats. */
#pragma once

enum { FOURIER_LENGTH, FOURIER_SIGN, FOURIER_SCALE, FOURIER_FIRST_LENGTH };

enum { TALLY_VALUES, TALLY_EDGES, TALLY_WEIGHTS };
enum { TALLY_PIECE, TALLY_IS_EVEN /* the edges are equally spaced, but for rounding */ };
