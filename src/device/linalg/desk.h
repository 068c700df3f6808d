/* desk.h: the memory and the threads that one matrix is worked on with.
 * A desk is passed by value, so what a function takes from it is free again when that returns. */
#pragma once

#include "tensor/dtype.h"

typedef struct {
    DType dtype;
    char *free, *end;
    int workers;
    int narrowest;  /* of the strips that it shares out */
    Ctx *c;         /* NULL on a thread of the pool */
    bool is_shared; /* with child processes: see long_call.h */
} Desk;

typedef enum { DONE, STOPPED, NOT_FINITE, SINGULAR, INDEFINITE, UNCONVERGED, NO_LAPACK } Outcome;

/* Room is counted in elements. This much is enough for `count` of them, or as many ints. */
static inline int64_t room_for(int64_t count) { return count + 16; }

/* Aligned, and not initialised. */
void *desk_take(Desk *desk, int64_t count);

/* How many elements are left, as the length of a workspace that starts at `free`. */
int desk_left(Desk desk);

enum { WIDEST_STRIP = 256 };

/* Works on `count` columns, or rows, from `first`. */
typedef void StripTask(void *job, int first, int count);

/* Shares out the range from `first` to `end` in strips, which depend on the sizes alone. They grow
 * narrower, so that the threads finish together. The first has `lead` columns, unless that is 0.
 * False after an interrupt, as are all the functions that use it. */
bool desk_share(Desk desk, int first, int end, int lead, StripTask *task, void *job);
