/* lookahead.h: fetches the next tile's memory while this one is computed.
 * A machine reads memory in its first instructions and writes in its last. Left alone, the memory
 * would stand idle in between, and the processor would not follow a jump to the next row. */
#pragma once

#include "device/cpu/processor.h"
#include "device/cpu/transfer.h"

enum { BURST = 4 * CACHE_LINE };

/* Runs of `length` bytes, `pitch` apart. */
typedef struct {
    const char *run;
    ptrdiff_t pitch;
    int length, at;
    int bursts, bursts_per_turn; /* left, and to fetch at a time */
} Stream;

typedef struct {
    int count;
    Stream streams[MAX_OPERANDS];
} Lookahead;

/* Adds elements of `size`, to be fetched over `turns` calls of lookahead_turn. */
static inline void lookahead_add_plane(Lookahead *ahead, Plane plane, int size, int rows,
                                       int columns, int turns) {
    int runs = rows, length = columns;
    if (plane.column != size) plane = plane_flipped(plane), runs = columns, length = rows;
    if (plane.column != size) return;
    length *= size;
    if (plane.row == length) length *= runs, runs = 1;
    if (plane.row == 0) runs = 1;
    int bursts = runs * (int)divide_up(length, BURST);
    ahead->streams[ahead->count++] =
        (Stream){plane.data, plane.row, length, 0, bursts, (int)divide_up(bursts, turns)};
}

/* The same for an operand's part of a tile. */
static inline void lookahead_add(Lookahead *ahead, const Matrix *matrix, const Tile *tile,
                                 int turns) {
    Plane plane;
    if (tile_plane(matrix, tile, &plane))
        lookahead_add_plane(ahead, plane, (int)matrix->size, tile->rows, tile->columns, turns);
}

static inline void lookahead_turn(Lookahead *ahead) {
    for (int i = 0; i < ahead->count; i++) {
        Stream s = ahead->streams[i];
        for (int end = s.bursts > s.bursts_per_turn ? s.bursts - s.bursts_per_turn : 0;
             s.bursts > end; s.bursts--) {
            if (s.at >= s.length) s.at = 0, s.run += s.pitch;

#pragma GCC unroll 4
            for (int line = 0; line < BURST; line += CACHE_LINE)
                __builtin_prefetch(s.run + s.at + line, 0, 2);
            s.at += BURST;
        }
        ahead->streams[i] = s;
    }
}
