/* schedule.h: how a launch is cut into tiles.
 * The kernel's axes are dealt into the rows and the columns of one matrix, so that the columns
 * of a tile are dense in memory where they can be. The choice never changes a result. */
#pragma once

#include "device/cpu/code.h"
#include "device/cpu/transfer.h"

typedef enum {
    FOLD_ALONG,  /* a tile's rows are the kernel's rows (and a map has this form too) */
    FOLD_ACROSS, /* a tile's columns are: the fold runs down, with a vector of results */
    FOLD_NARROW, /* the same for a few results, with the whole matrix laid out as one line */
} Orientation;

typedef struct {
    int count;
    int8_t axes[MAX_RANK];
} AxisList;

/* Cuts [0, total) into stretches of at most `length` that never cross a multiple of `period`. */
typedef struct {
    int64_t total, period, length, per_period, count;
} Cuts;

Cuts cuts_of(int64_t total, int64_t period, int64_t length);

typedef struct {
    Orientation orientation;
    bool in_pieces; /* a tile holds only part of each of its rows */
    AxisList rows, columns, kept;
    Cuts row_cuts, column_cuts;
    int64_t row_length, row_count; /* of the kernel's rows: folded elements, and results */
} Schedule;

void schedule_launch(Schedule *schedule, const Compiled *code, const Launch *launch);

/* The start of stretch `index`; its length goes to *length. */
static inline int64_t cut_at(const Cuts *cuts, int64_t index, int *length) {
    int64_t periods = cuts->per_period == cuts->count ? 0 : index / cuts->per_period;
    int64_t start = (index - periods * cuts->per_period) * cuts->length;
    *length = (int)min_i64(cuts->length, cuts->period - start);
    return periods * cuts->period + start;
}

/* The length of the stretch that starts at `start` and stops by `end`. */
static inline int cut_from(const Cuts *cuts, int64_t start, int64_t end) {
    if (cuts->period != cuts->total)
        end = min_i64(end, start - start % cuts->period + cuts->period);
    return (int)min_i64(cuts->length, end - start);
}
