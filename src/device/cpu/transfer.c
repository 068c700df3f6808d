#include "device/cpu/transfer.h"

void make_walk(Layout *layout) {
    layout_simplify(layout);
    if (layout->shape.rank == 0) {
        layout->shape.dims[0] = 1;
        layout->strides[layout->shape.rank++] = 0;
    }
}

Layout as_walk(Layout layout) {
    make_walk(&layout);
    return layout;
}

static void copy(Direction direction, Plane dense, Plane strided, int64_t rows, int64_t columns) {
    const Mover *move = mover((size_t)dense.column);
    if (direction == TO_DENSE) {
        move->copy(dense, strided, rows, columns);
    } else {
        move->copy(strided, dense, rows, columns);
    }
}

/* Where runs lie side by side, a part of one would bring in lines of memory that the others need
 * too. So the parts at both ends go with the whole runs, in three blocks of columns. Gives the
 * number of elements copied, which all lie in one plane of the walk. */
static int64_t transfer_across(Direction direction, char *dense, char *base, int64_t size,
                               const Layout *walk, int64_t index, int64_t count) {
    int last = walk->shape.rank - 1;
    int64_t width = walk->shape.dims[last], plane_size = walk->shape.dims[last - 1] * width;
    count = min_i64(count, plane_size - index % plane_size);
    int64_t head = index % width, tail = (head + count) % width, rows = (head + count) / width;
    Plane strided = {base + layout_locate(walk, index - head) * size, size,
                     walk->strides[last] * size};
    int64_t cuts[] = {0, min_i64(head, tail), max_i64(head, tail), width};
    for (int i = 0; i < 3; i++) {
        int64_t left = cuts[i], top = left < head, bottom = rows + (left < tail);
        if (left == cuts[i + 1] || top >= bottom) continue;
        copy(direction, (Plane){dense + (top * width + left - head) * size, width * size, size},
             plane_at(strided, top, left), bottom - top, cuts[i + 1] - left);
    }
    return count;
}

/* Whole runs go several at a time, as the rows of a plane: runs can be as short as 2. */
void transfer_line(Direction direction, char *dense, char *base, int64_t size, const Layout *walk,
                   int64_t index, int64_t count) {
    int last = walk->shape.rank - 1;
    int64_t full_run = walk->shape.dims[last], offset;
    bool side_by_side = last > 0 && walk->strides[last - 1] == 1 && walk->strides[last] > 1;
    for (int64_t done; side_by_side && count > full_run; index += done, count -= done) {
        done = transfer_across(direction, dense, base, size, walk, index, count);
        dense += done * size;
    }
    while (count > 0) {
        int64_t columns = min_i64(count, walk_run(walk, index, &offset)), rows = 1;
        Plane strided = {base + offset * size, 0, walk->strides[last] * size};
        if (last > 0 && columns == full_run) {
            int64_t height = walk->shape.dims[last - 1];
            rows = min_i64(count / full_run, height - index / full_run % height);
            strided.row = walk->strides[last - 1] * size;
        }
        copy(direction, (Plane){dense, columns * size, size}, strided, rows, columns);
        dense += rows * columns * size;
        index += rows * columns;
        count -= rows * columns;
    }
}

void transfer_tile(Direction direction, char *dense, ptrdiff_t pitch, const Matrix *matrix,
                   const Tile *tile) {
    int64_t size = matrix->size, spacing = tile->gap + 1, down, across;
    bool one_run = walk_run(&matrix->columns, tile->column, &across) >= tile->columns;
    for (int64_t done = 0, rows; done < tile->rows; done += rows) {
        rows =
            min_i64(tile->rows - done,
                    divide_up(walk_run(&matrix->rows, tile->row + done * spacing, &down), spacing));
        if (one_run) {
            Plane strided = {matrix->base + (down + across) * size,
                             walk_stride(&matrix->rows) * spacing * size,
                             walk_stride(&matrix->columns) * size};
            copy(direction, (Plane){dense + done * pitch, pitch, size}, strided, rows,
                 tile->columns);
        } else {
            rows = 1;
            transfer_line(direction, dense + done * pitch, matrix->base + down * size, size,
                          &matrix->columns, tile->column, tile->columns);
        }
    }
}

static inline void unpack_each(uint8_t *out, const uint8_t *base, int bits, int64_t index,
                               int64_t stride, int64_t count) {
    for (int64_t i = 0, at = index * bits; i < count; i++, at += stride * bits)
        out[i] = base[at >> 3] >> (at & 7) & ((1 << bits) - 1);
}

static void unpack_run(uint8_t *out, const Matrix *matrix, int64_t index, int64_t count) {
    const uint8_t *base = (const uint8_t *)matrix->base;
    int64_t stride = walk_stride(&matrix->columns), done = 0;
    int bits = matrix->bits, shift = bits == 1 ? 3 : 1; /* from elements to bytes */
    if (stride == 1 && count >= GROUP) {
        done = -index & ((1 << shift) - 1);
        unpack_each(out, base, bits, index, 1, done);
        int64_t bytes = (count - done) >> shift;
        Unpack *unpack = bits == 1 ? loops.unpack_bits : loops.unpack_nibbles;
        unpack(out + done, base + ((index + done) >> shift), bytes);
        done += bytes << shift;
    }
    unpack_each(out + done, base, bits, index + done * stride, stride, count - done);
}

static int64_t row_start(const Matrix *matrix, const Tile *tile, int row) {
    return layout_locate(&matrix->rows, tile->row + (int64_t)row * (tile->gap + 1));
}

void unpack_tile(char *dense, ptrdiff_t pitch, const Matrix *matrix, const Tile *tile) {
    for (int row = 0; row < tile->rows; row++) {
        int64_t down = row_start(matrix, tile, row), across;
        for (int64_t done = 0, run; done < tile->columns; done += run) {
            run = min_i64(tile->columns - done,
                          walk_run(&matrix->columns, tile->column + done, &across));
            unpack_run((uint8_t *)dense + row * pitch + done, matrix, down + across, run);
        }
    }
}

void count_tile(char *dense, ptrdiff_t pitch, const Matrix *matrix, const Tile *tile) {
    int64_t stride = walk_stride(&matrix->columns);
    for (int row = 0; row < tile->rows; row++) {
        int64_t *out = (int64_t *)(dense + row * pitch), *end = out + tile->columns;
        int64_t down = row_start(matrix, tile, row), across;
        for (int64_t column = tile->column, run; out < end; column += run, out += run) {
            run = min_i64(end - out, walk_run(&matrix->columns, column, &across));
            for (int64_t i = 0, index = down + across; i < run; i++, index += stride)
                out[i] = index;
        }
    }
}
