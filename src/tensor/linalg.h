/* linalg.h: what the routines of linear algebra compute.
 *
 * The first input is a matrix `a`, m by n, of f32, f64, c64 or c128, and k is the lesser size.
 * Results have its type. Several lie one after another, each by rows. A matrix that is not finite
 * is an error. "Nudges" is a setting under which a pivot of zero is made tiny instead.
 *
 *   routine           more inputs  settings        results
 *   solve             b                            x, where a @ x is b
 *   solve_triangular  b            is upper        the same, from one triangle of a
 *   inverse                        nudges
 *   determinant                    nudges          it
 *   log_determinant                                its sign; the logarithm of its size
 *   lu                                             m by n + 1: l and u, and each row's source in a
 *   cholesky                                       l, from the lower triangle
 *   qr                             width, lenient  q, m by width; r, k by n. If it is lenient, a
 *                                                  need not be finite
 *   eigh                           has vectors     values; vectors. From the lower triangle
 *   eig                            has vectors     values; vectors. They are complex
 *   svd                            width, height   s; u, m by width; vh, height by n
 *   pseudo_inverse    cutoff                       for the singular values over cutoff * s[0]
 *   least_squares     b, cutoff                    x; s; the norm of each column's residual, which
 *                                                  holds if the rank is n
 *   exponential
 *   distances         b            p: 1, 2 or inf  from each row of a to each column of b. They
 *                                                  are real, and need not be finite
 *
 * A cutoff is one f64. */
#pragma once

enum { MATRIX, RIGHT_SIDE };

enum { IS_UPPER = 0, NUDGES = 0, HAS_VECTORS = 0, DISTANCE_ORDER = 0 };
enum { LEFT_WIDTH, RIGHT_HEIGHT, IS_LENIENT = 1 };
