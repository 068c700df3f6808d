/* transfer.h: moves tiles between strided arrays and dense memory. */
#pragma once

#include "device/cpu/loops.h"

/* Simplified, and with at least one axis, so that the last is always the run. */
void make_walk(Layout *layout);
Layout as_walk(Layout layout);

/* The elements of `walk` from `index` on lie `*offset` in, evenly spaced for the count returned. */
static inline int64_t walk_run(const Layout *walk, int64_t index, int64_t *offset) {
    if (walk->shape.rank == 1) {
        *offset = walk->offset + index * walk->strides[0];
        return walk->shape.dims[0] - index;
    }
    int64_t run = walk->shape.dims[walk->shape.rank - 1];
    *offset = layout_locate(walk, index);
    return run - index % run;
}

static inline int64_t walk_stride(const Layout *walk) {
    return walk->strides[walk->shape.rank - 1];
}

typedef enum { TO_DENSE, FROM_DENSE } Direction;

/* Copies `count` elements of `walk`, from `index` on, between `base` and `dense`. */
void transfer_line(Direction direction, char *dense, char *base, int64_t size, const Layout *walk,
                   int64_t index, int64_t count);

/* An operand seen as a matrix: its rows and its columns each run over some of its axes. */
typedef struct {
    char *base;
    int64_t size;
    int bits; /* of an element, if they are packed */
    Layout rows, columns;
} Matrix;

typedef struct {
    int64_t row, column;
    int rows, columns;
    int gap; /* rows left out between one of the tile's and the next */
} Tile;

/* If a tile is evenly spaced in both directions, says how. */
static inline bool tile_plane(const Matrix *matrix, const Tile *tile, Plane *plane) {
    int64_t down, across;
    int64_t spanned = (int64_t)(tile->rows - 1) * (tile->gap + 1) + 1;
    bool even = walk_run(&matrix->rows, tile->row, &down) >= spanned;
    even &= walk_run(&matrix->columns, tile->column, &across) >= tile->columns;
    *plane = (Plane){matrix->base + (down + across) * matrix->size,
                     walk_stride(&matrix->rows) * (tile->gap + 1) * matrix->size,
                     walk_stride(&matrix->columns) * matrix->size};
    return even;
}

/* Copies any tile. The rows of `dense` are `pitch` bytes apart. */
void transfer_tile(Direction direction, char *dense, ptrdiff_t pitch, const Matrix *matrix,
                   const Tile *tile);

/* Copies a tile of packed elements, giving each a byte. */
void unpack_tile(char *dense, ptrdiff_t pitch, const Matrix *matrix, const Tile *tile);

/* Writes the index of each element of a tile, instead of the element. */
void count_tile(char *dense, ptrdiff_t pitch, const Matrix *matrix, const Tile *tile);
