/* tallies.h: the tallies that a fold sets aside, so that its pieces can be folded in any order and
 * anywhere, and still be merged in sequence. A tally here is that of one piece of every row. */
#pragma once

#include "device/cpu/loops.h"

typedef struct {
    const Reducer *reducer;
    int rows;
} Tallies;

/* `dtype` is that of the fold's input. */
static inline Tallies tallies_of(Fold fold, DType dtype, int rows) {
    return (Tallies){loops.fold[fold][dtype], rows};
}

static inline size_t tally_high_size(Tallies of) {
    return (size_t)round_up((int64_t)of.rows * of.reducer->high_size, sizeof(Scalar));
}

static inline size_t tally_size(Tallies of) {
    return tally_high_size(of) +
           (size_t)round_up((int64_t)of.rows * of.reducer->low_size, sizeof(Scalar));
}

static inline Tally tally_in(Tallies of, char *bytes) {
    return (Tally){bytes, bytes + tally_high_size(of)};
}
