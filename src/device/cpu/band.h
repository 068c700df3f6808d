/* band.h: copies a few columns of a wide matrix to or from rows of their own.
 * The processor does not follow a jump to the next row of the matrix, so those are fetched ahead.
 */
#pragma once

#include "device/cpu/fourier_loops.h"
#include "device/cpu/lookahead.h"

enum { BAND_BYTES = 256 }; /* a width that is worth the jump */

static inline void fetch_ahead(const char *from, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += CACHE_LINE) __builtin_prefetch(from + at, 0, 2);
    __builtin_prefetch(from + bytes - 1, 0, 2);
}

static inline void copy_turning(Plane to, Plane from, int64_t size, int64_t rows, int64_t columns) {
    const FourierLoops *wide = loops.fourier[size == 8 ? DT_C64 : DT_C128];
    bool has_squares = size >= 8 && min_i64(rows, columns) >= LEAST_SIDE;
    if (has_squares && to.column == size && from.row == size) {
        wide->transpose(to, from, rows, columns);
    } else if (has_squares && to.row == size && from.column == size) {
        wide->transpose(plane_flipped(to), plane_flipped(from), columns, rows);
    } else {
        mover((size_t)size)->copy(to, from, rows, columns);
    }
}

/* As a Mover's copy, which serves any other two planes too. */
static inline void copy_band(Plane to, Plane from, int64_t size, int64_t rows, int64_t columns) {
    enum { AHEAD = 16 };
    Plane wide = to.column == size ? from : to;
    int64_t step = wide.row == size && wide.column > 2 * BAND_BYTES ? LEAST_SIDE : columns;
    for (int64_t at = 0; at < columns; at += step) {
        for (int64_t i = at + AHEAD; i < min_i64(at + AHEAD + step, columns) && step < columns; i++)
            fetch_ahead(plane_at(wide, 0, i).data, rows * size);
        copy_turning(plane_at(to, 0, at), plane_at(from, 0, at), size, rows,
                     min_i64(step, columns - at));
    }
}
