/* arrange.h: how the indices of a launch are shared among a card's threads.
 *
 * An index is a row and a column, each of which counts through some axes. A map is one row,
 * unless it transposes. The threads that share a row are its lanes, and take its columns in turn.
 * Within a group, thread (outer * lanes + lane) * width + inner has row outer * width + inner, so
 * that neighbours read neighbouring elements whether the kept or the folded axes come last in
 * memory. */
#pragma once

#include "device/gpu/gpu.h"

static inline bool step_reads(const Step *step) {
    return step->kind == STEP_LOAD || step->kind == STEP_UNPACK;
}
static inline bool step_has_operand(const Step *step) {
    return step_reads(step) || step->kind == STEP_IOTA || step->kind == STEP_STORE;
}

typedef enum { ROWS, COLUMNS, SPACES } Space;

/* Axes that step as one in every operand are merged. There is always at least one. */
typedef struct {
    int rank;
    int64_t size, dims[MAX_RANK];
    int axes[MAX_RANK]; /* for each, the launch's axis whose strides it has; -1 if there is none */
    uint32_t scattered; /* the operands that need more than the last stride */
} Walk;

typedef struct {
    Walk walks[SPACES];
    int64_t run; /* so many rows lie closer together than the elements of one do */
} Arrangement;

void arrange(Arrangement *a, const Kernel *kernel, const Launch *launch);

static inline int64_t walk_stride(const Walk *walk, int axis, const Array *operand) {
    return walk->axes[axis] < 0 ? 0 : operand->layout.strides[walk->axes[axis]];
}

/* A group takes one part of each row in one block of rows. */
typedef struct {
    int lane_bits, width_bits;
    int64_t blocks, parts, part_length;
} Teams;

Teams teams_for(const Gpu *gpu, int64_t rows, int64_t length, int64_t run, bool may_split);
Teams tiles_for(int64_t rows, int64_t length, int depth); /* of a map */
