/* sparse.h: the inputs of the routines for sparse matrices.
 *
 * A matrix is a list of *lines*, which may be its rows or its columns. It comes as i64 starts
 * [lines + 1], which rise from 0 to the number of entries; i32 indices [entries], which are in
 * range and rise strictly within each line; and data [entries], of f32, f64, c64, c128 or i64.
 *
 * sparse_gather    Takes a matrix and x [n, width]. Row i of the result is the sum, over line i, of
 *                  each datum times the row of x that its index names. Its indices need not rise.
 * sparse_spread    Is its transpose: it takes x [lines, width], and gives [n, width].
 * sparse_count     Takes the starts and indices of a, then of b, whose lines a's indices name. Its
 *                  setting is a bound on b's indices. It gives the i64 length of each line of the
 *                  product.
 * sparse_multiply  Takes the same, then the data of each and the starts of the product. It gives
 *                  the product's data, followed by the bytes of its indices.
 * sparse_count_union and sparse_add do as those two, for the sum of matrices of one shape. Their
 * setting is 0. */
#pragma once

enum { SPARSE_STARTS, SPARSE_INDICES, SPARSE_DATA, SPARSE_DENSE };

enum {
    LEFT_STARTS,
    LEFT_INDICES,
    RIGHT_STARTS,
    RIGHT_INDICES,
    LEFT_DATA,
    RIGHT_DATA,
    RESULT_STARTS
};
enum { PRODUCT_WIDTH };
