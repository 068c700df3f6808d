/* kernel.h: a fused kernel, as the planner hands it to any device.
 *
 * A kernel runs one straight-line program at every index of a shape. A FOLD step reduces over the
 * kernel's folded axes; the elements that share a result are a *row*. That makes three forms:
 *   map          no FOLD
 *   map-reduce   FOLDs, then steps on their results alone (the division of a mean)
 *   row program  the results of FOLDs are used again along the row (softmax)
 * The program holds no sizes, addresses or numbers, so one compilation serves a whole loop.
 *
 * The order of a fold depends on the length of the row alone, never on layout, threads or what
 * else is fused. A row of at most FOLD_LANES is folded in sequence. A longer one is cut into
 * pieces of FOLD_PIECE; element i of a piece goes to lane i % FOLD_LANES, lanes merge by halving
 * (l with l + 8, then l + 4, ...), and pieces merge in sequence. */
#pragma once

#include "tensor/buffer.h"
#include "tensor/layout.h"
#include "tensor/op.h"
#include "tensor/spool.h"

enum { MAX_STEPS = 320, MAX_OPERANDS = 32, MAX_CONSTANTS = 128, MAX_FOLDS = 8 };
enum { FOLD_LANES = 16, FOLD_PIECE = 1 << 14 };

typedef enum {
    STEP_LOAD,     /* from operands[slot] */
    STEP_UNPACK,   /* a load from packed elements; the layout still counts elements */
    STEP_IOTA,     /* the index that a load from operands[slot] would read */
    STEP_CONSTANT, /* constants[slot] */
    STEP_MAP,
    STEP_CAST,
    STEP_BITCAST,
    STEP_FOLD,
    STEP_STORE, /* to operands[slot] */
} StepKind;

/* No padding, so steps compare and hash as bytes. */
typedef struct {
    uint8_t kind, dtype;
    uint8_t op;      /* an Op or a Fold */
    uint8_t per_row; /* has one value for each row, not for each index */
    uint8_t slot, arity;
    uint16_t args[MAX_ARITY]; /* earlier steps */
} Step;

typedef struct {
    int count;
    Step steps[MAX_STEPS];
} Program;

/* Stored elements. The layout counts from the start of the buffer. */
typedef struct {
    Buffer *buffer;
    DType dtype;
    Layout layout;
} Array;

/* Lets a fold, a scan or a product take the axes that it runs along a stretch at a time, in order.
 * Folds and scans give the bits of a single run. The other axes are the same each time. */
typedef struct {
    int64_t done;  /* elements of each row, in the earlier stretches */
    bool last;     /* a fold or a product has no result until then */
    Buffer *state; /* the device's: NULL at first, and for the caller to release at the end */
    /* Unless NULL, a fold on the host merges no pieces and gives no result, so it may start at any
     * piece. The tally of each piece that it closes is added to this: see cpu/tallies.h. */
    Spool *aside;
} Carry;

typedef struct {
    Shape shape;
    Axes folded;
    Carry *carry;        /* NULL, or for a map-reduce of one fold, of rows above FOLD_LANES */
    bool is_row_program; /* its rows are at most FOLD_PIECE long */
    /* A map that stores each element over the one that it loaded. It fails before it writes or
     * not at all, so it takes no interrupt. */
    bool in_place;
    int operand_count, constant_count;
    Array *operands; /* each has the kernel's shape */
    Scalar *constants;
} Launch;

/* About the bytes that a device needs for the results of the pieces of a fold. */
static inline double fold_scratch(double rows, int64_t length) {
    return length > FOLD_PIECE ? rows * (double)divide_up(length, FOLD_PIECE) * 2 * sizeof(Scalar)
                               : 0;
}

static inline char *array_start(const Array *array) {
    return array->buffer->data + array->layout.offset * (int64_t)dtype_size(array->dtype);
}

static inline int64_t size_of_axes(const Shape *shape, Axes axes) {
    int64_t size = 1;
    for (int i = 0; i < shape->rank; i++)
        if (has_axis(axes, i)) size *= shape->dims[i];
    return size;
}
