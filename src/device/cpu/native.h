/* native.h: machine code for the arithmetic of a kernel that has proved hot, with AVX2 or AVX-512.
 * A *region* is a set of steps that one loop computes in the processor's registers, with the bits
 * that their own loops give. All its values have lanes of one size, 4 or 8 bytes: a bool is a mask
 * there, and a narrower number is widened. regions.c chooses the regions. */
#pragma once

#include "device/cpu/x86.h"

enum { NOWHERE = -1 };

/* By step. */
typedef struct {
    int lasts[MAX_STEPS]; /* the last step of its region; NOWHERE if it is in none */
    int lanes[MAX_STEPS]; /* 0 if it is in none */
    bool used_within[MAX_STEPS], used_without[MAX_STEPS]; /* its region */
} Regions;

/* Also orders the steps so that a region can be computed where its last step stands. */
void regions_find(Regions *regions, const Step *steps, int count, int *order);

bool native_can_do(const Step *steps, const Step *step, int lane);

/* Where the last result of a region goes. A sum's tally takes the place of its strip, and the low
 * part of that is one strip more. */
typedef enum { TO_STRIP, PAST_CACHES, INTO_SUM } Outlet;

/* Gives the number of strips that the region's loop reads or writes, or 0 if it cannot be made.
 * `ports` gets the step of each; the first is `last`. */
int native_compile(const Step *steps, const Regions *regions, int last, Outlet outlet,
                   Native *native, int ports[X86_STRIPS]);

static inline DType operand_type(const Step *steps, const Step *step) {
    return step->arity ? steps[step->args[step->arity - 1]].dtype : step->dtype;
}

static inline bool is_narrow_float(DType dtype) {
    return dtype != DT_F32 && dtypes[dtype].compute == DT_F32 && !dtype_is_packed(dtype);
}

/* The step whose squares a fold sums, if nothing else needs those and one reducer can do both. */
static inline int squared_by(const Step *steps, const int *uses, const Step *fold) {
    if (fold->kind != STEP_FOLD || fold->op != FOLD_SUM || !loops.sum_of_squares[fold->dtype])
        return NOWHERE;
    const Step *term = &steps[fold->args[0]];
    bool is_lone_square = term->kind == STEP_MAP && term->op == OP_square && !term->per_row &&
                          uses[fold->args[0]] == 1;
    return is_lone_square ? term->args[0] : NOWHERE;
}
