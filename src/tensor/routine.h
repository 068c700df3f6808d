/* routine.h: operations that a device does whole, such as a convolution or a factorisation.
 *
 * A routine works on the last axes of each input, its *core*, and gives one array. The axes before
 * those are *batch* axes, which broadcast: each item of the batch is worked on alone. That is all
 * that the partitioner and vmap need to know. Several results are packed into one, and sliced.
 *
 * The library checks a user's arguments and works out the type of the result, so a device trusts
 * what it is given. routines.def lists the routines. */
#pragma once

#include "tensor/tensor.h"

typedef enum {
#define ROUTINE(name, ...) ROUTINE_##name,
#include "tensor/routines.def"
    ROUTINE_COUNT
} RoutineId;

enum { PULL = 1 << 0, PUSH = 1 << 1 };

typedef struct {
    const char *name, *inputs;
    unsigned rules;
    const char *phrase;
} RoutineInfo;
extern const RoutineInfo routines[ROUTINE_COUNT];

enum { MAX_ROUTINE_INPUTS = 8, MAX_SETTINGS = 32 };

typedef union {
    int64_t whole; /* a bool too */
    double real;
} Setting;

typedef struct Routine {
    RoutineId id;
    int batch_rank; /* of the result and of each input, which has size 1 where it is broadcast */
    int count;
    uint32_t reals; /* a bit for each setting that is one */
    Setting settings[MAX_SETTINGS];
    /* For errors that only running it can find: the function that the user called, and where in
     * the whole batch this part of it starts. */
    char caller[32];
    int64_t batch_start[MAX_RANK];
} Routine;

/* The core of input i has ranks[i] axes, and that of the result has the shape `core`. It sets the
 * batch rank of its own copy of `routine`. If an input is empty, the result is all zeros. */
Tensor *tensor_routine(Ctx *c, const Routine *routine, Tensor *const *inputs, const int *ranks,
                       int count, DType dtype, const Shape *core);
