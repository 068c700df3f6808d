/* band.h: copies a few columns of a wide matrix to or from rows of their own.
 * The processor does not follow a jump to the next row of the matrix, so those are fetched ahead.
 */
#pragma once

#include "device/cpu/lookahead.h"
#include "device/cpu/loops.h"

enum { BAND_BYTES = 256 }; /* a width that is worth the jump */

static inline void fetch_ahead(const char *from, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += CACHE_LINE) __builtin_prefetch(from + at, 0, 2);
    __builtin_prefetch(from + bytes - 1, 0, 2);
}

/* As a Mover's copy, which serves any other two planes too. */
static inline void copy_band(Plane to, Plane from, int64_t size, int64_t rows, int64_t columns) {
    enum { STEP = 8, AHEAD = 16 };
    Plane wide = to.column == size ? from : to;
    int64_t step = wide.row == size && wide.column > 4 * BAND_BYTES ? STEP : columns;
    for (int64_t at = 0; at < columns; at += step) {
        for (int64_t i = at + AHEAD; step < columns && i < min_i64(at + AHEAD + step, columns); i++)
            fetch_ahead(plane_at(wide, 0, i).data, rows * size);
        mover((size_t)size)
            ->copy(plane_at(to, 0, at), plane_at(from, 0, at), rows, min_i64(step, columns - at));
    }
}
