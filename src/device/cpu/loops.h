/* loops.h: the inner loops of kernels/cpu, as a table filled for one instruction set. */
#pragma once

#include "device/kernel.h"

/* Elementwise loops work in whole groups and have no tails: they may read and write up to the
 * end of the last group of each row. Registers are padded for that, and buffers have slack. */
enum { GROUP = 32 };
_Static_assert(GROUP * sizeof(Scalar) <= BUFFER_SLACK, "a group must fit in a buffer's slack");

/* The rows of a tile. A value that is constant along a row is one group with a step of 0, so a
 * single loop serves arrays, scalars and broadcasts. */
typedef struct {
    char *data;
    ptrdiff_t pitch, step; /* bytes to the next row, and to the next group */
} Strip;

/* `out` may be one of the inputs, if their elements are the same size. */
typedef void Loop(const Strip *out, const Strip *a, const Strip *b, const Strip *c, int rows,
                  int columns);

/* Float operations in one pass, each rounded as usual. Link i applies its kind to the running value
 * and in[i]; the first is a START. */
typedef enum {
    LINK_START,
    LINK_ADD,
    LINK_SUBTRACT,
    LINK_SUBTRACT_FROM,
    LINK_MULTIPLY,
    LINK_DIVIDE,
    LINK_DIVIDE_INTO,
    LINK_MAXIMUM,
    LINK_MINIMUM,
    LINK_SQUARE, /* these four ignore their operand */
    LINK_NEGATE,
    LINK_ABS,
    LINK_SQRT,
    LINK_KEEP_IF_LESS, /* these take three links' operands: two to compare, and the alternative */
    LINK_KEEP_IF_AT_MOST,
    LINK_DROP_IF_LESS,
    LINK_DROP_IF_AT_MOST,
    LINK_COUNT,
} Link;
enum { MAX_LINKS = 16 };
typedef void Chain(const Strip *out, const Strip *const *in, const uint8_t *kinds, int links,
                   int rows, int columns);

/* Running results of a fold, as two arrays. `low` holds a sum's error or an extreme's place. */
typedef struct {
    char *high, *low;
} Tally;

typedef struct {
    int high_size, low_size;
    void (*start)(Tally tally, int count);
    /* Entry j takes column j of each row in turn. The first row is the lane's `turn`th. */
    void (*feed)(Tally tally, const char *in, ptrdiff_t pitch, int rows, int columns, int64_t turn);
    /* Merges FOLD_LANES lanes of `width` entries into the first. */
    void (*close)(Tally tally, int width);
    void (*merge)(Tally into, Tally from, int count);
    void (*finish)(char *out, Tally tally, int count);
    /* All of the above for each row of a tile; a row is longer than a turn, and at most a piece. */
    void (*rows)(char *out, const char *in, ptrdiff_t pitch, int rows, int columns);
    /* Running results down `rows` rows. They are left in the tally, and may be resumed from it. */
    void (*scan)(char *out, const char *in, ptrdiff_t pitch, int64_t rows, int columns, Tally tally,
                 bool resumed);
} Reducer;

/* A matrix in memory, with strides in bytes. It need not be aligned. */
typedef struct {
    char *data;
    ptrdiff_t row, column;
} Plane;

static inline Plane plane_flipped(Plane plane) {
    return (Plane){plane.data, plane.column, plane.row};
}

static inline Plane plane_at(Plane plane, int64_t row, int64_t column) {
    plane.data += row * plane.row + column * plane.column;
    return plane;
}

typedef struct {
    void (*copy)(Plane to, Plane from, int64_t rows, int64_t columns);
    void (*gather)(char *out, const char *base, const int64_t *offsets, int count);
    /* Gives the number kept, and may write one element more. */
    int (*compress)(char *out, const char *in, const uint8_t *mask, int count);
} Mover;

/* Adds to each offset `stride` times an i64 index, which counts from the end if it is negative and
 * need not be aligned. False if any is out of range for `size`. */
typedef bool Locate(int64_t *offsets, const char *indices, int64_t count, int64_t size,
                    int64_t stride);

/* c = a @ b, or c += a @ b. The rows of b and c are dense, and b is read a little past each. */
typedef void Product(Plane c, Plane a, Plane b, int m, int k, int n, bool accumulate);

/* Gives each element that is packed in `bytes` bytes a byte of its own. */
typedef void Unpack(uint8_t *out, const uint8_t *in, int64_t bytes);

typedef struct {
    Loop *map[OP_COUNT][DTYPE_COUNT]; /* by the type of the last operand */
    Chain *chain[DTYPE_COUNT];
    Loop *cast[DTYPE_COUNT][DTYPE_COUNT]; /* from, to */
    const Reducer *fold[FOLD_COUNT][DTYPE_COUNT];
    const Reducer *sum_of_squares[DTYPE_COUNT]; /* of floats: a sum that squares as it reads */
    const Mover *move[5];                       /* by log2 of the element size */
    const struct OrderLoops *order[4];          /* likewise */
    Locate *locate;
    Product *product[DTYPE_COUNT];
    Unpack *unpack_nibbles, *unpack_bits;
    /* By dtype, for the files that declare these. */
    const struct AttentionLoops *attention[DTYPE_COUNT];
    const struct BlockedLoops *blocked[DTYPE_COUNT];
    const struct ConvolutionLoops *convolution[DTYPE_COUNT];
    const struct FourierLoops *fourier[DTYPE_COUNT];
    const struct LinalgLoops *linalg[DTYPE_COUNT];
    const struct ThinLoops *thin[DTYPE_COUNT];
    const struct WindowLoops *window[DTYPE_COUNT];
    int native_bytes; /* in a vector, if native.h serves this instruction set */
} Loops;

extern Loops loops;
extern const float opaque_minus_one; /* kernels/cpu/scalar.h says why */

static inline const Mover *mover(size_t size) { return loops.move[__builtin_ctzl(size)]; }
