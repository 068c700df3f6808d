/* batch.h: runs a method on each matrix of a batch, and reports the first that fails.
 * Threads take whole matrices if there are enough, and otherwise share each in turn. */
#pragma once

#include "device/cpu/routines.h"
#include "device/linalg/dense.h"
#include "tensor/linalg.h"

/* One matrix of the batch. It is m by n, and any right side has `sides` columns. */
typedef struct {
    const Work *work;
    int64_t index;
    int m, n, sides;
    Plane a;
    char *out;
} Item;

static inline int item_setting(const Item *item, int i) {
    return (int)item->work->routine.settings[i].whole;
}

/* Small real matrices, side by side: see linalg_loops.h. `first` is the item in the first lane. */
typedef struct {
    Item first;
    const LinalgLoops *loops;
    Lanes lanes;
} Bundle;

/* Copies the matrices of an input to the lanes, from `column` on. Gives those not finite. */
LaneMask bundle_take(Bundle *bundle, int input, int column, Triangle part, bool is_reversed);

/* Copies from the lanes to each item's result, `offset` elements in. */
void bundle_give(const Bundle *bundle, int64_t offset, LaneBlock block);

typedef struct {
    Outcome (*solve)(Desk desk, const Item *item);
    int64_t room; /* that it takes from the desk */
    /* Optional: the same, where the lanes are `width` wide. It gives those that met any trouble,
     * which are then done again alone. */
    LaneMask (*solve_bundle)(Bundle *bundle);
    int64_t width;
    bool makes_long_calls; /* see long_call.h */
} Method;

static inline int64_t work_rows(const Work *work) { return array_size(&work->in[MATRIX], -2); }
static inline int64_t work_columns(const Work *work) { return array_size(&work->in[MATRIX], -1); }
static inline int64_t work_sides(const Work *work) { return array_size(&work->in[RIGHT_SIDE], -1); }

bool batch_run(Ctx *c, const Work *work, Method method);
