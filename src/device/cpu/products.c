#include "device/cpu/products.h"

void products_even_out(const Products *p, int workers, int64_t *down, int64_t *across) {
    enum { TILES_PER_WORKER = 4 };
    int64_t count = products_count(p), enough = (int64_t)TILES_PER_WORKER * workers;
    for (int64_t tiles; (tiles = count * *down * *across) < enough && tiles % workers;)
        ++*(p->m / *down >= p->n / *across ? down : across);
}

static void widen(Plane to, Plane from, DType dtype, int rows, int columns) {
    Strip out = {to.data, to.row, GROUP * to.column},
          in = {from.data, from.row, GROUP * from.column};
    loops.cast[dtype][DT_F32](&out, &in, &in, &in, rows, columns);
}

void copy_widened(Plane to, Plane from, DType dtype, int rows, int columns) {
    enum { STAGE_ROWS = 16, STAGE_COLUMNS = 16 * GROUP };
    ptrdiff_t size = (ptrdiff_t)dtype_size(dtype);
    if (dtypes[dtype].compute == dtype) {
        mover((size_t)size)->copy(to, from, rows, columns);
        return;
    }
    if (from.column == size && (uintptr_t)from.data % (size_t)size == 0) {
        widen(to, from, dtype, rows, columns);
        return;
    }
    uint16_t room[STAGE_ROWS * STAGE_COLUMNS]; /* a cast reads only dense, aligned rows */
    Plane stage = {(char *)room, STAGE_COLUMNS * size, size};
    for (int top = 0; top < rows; top += STAGE_ROWS) {
        for (int left = 0; left < columns; left += STAGE_COLUMNS) {
            int height = (int)min_i64(STAGE_ROWS, rows - top);
            int width = (int)min_i64(STAGE_COLUMNS, columns - left);
            mover((size_t)size)->copy(stage, plane_at(from, top, left), height, width);
            widen(plane_at(to, top, left), stage, dtype, height, width);
        }
    }
}
