/* machine.h: runs compiled code on one tile at a time. Each worker has a machine. */
#pragma once

#include "device/cpu/schedule.h"

/* What the machines of a launch share. */
typedef struct {
    const Compiled *code;
    Schedule schedule;
    /* An operand with a value for each row is a matrix of one row, over the kept axes. */
    Matrix operands[MAX_OPERANDS];
    bool in_place;
    int64_t origin;       /* elements of each row that earlier launches have folded */
    uint32_t streamed;    /* the operands worth fetching ahead, a bit each */
    uint32_t bypassing;   /* the results that go past the caches */
    int leader;           /* the load that is fetched ahead while they do, or -1 */
    char *constants;      /* a group of each, CONSTANT_BYTES apart */
    size_t register_size; /* bytes */
    int64_t tally_width;  /* results in progress at once */
} Job;

typedef struct Machine Machine;

size_t machine_size(const Job *job); /* a multiple of 64 */

/* Sets one up in `memory`, which has that size and alignment. */
Machine *machine_init(void *memory, const Job *job);

/* Runs all of the code on a tile that holds whole rows. `next` is a hint, or NULL. */
void machine_run_whole(Machine *m, const Tile *tile, const Tile *next);

/* Feeds elements [start, end) of `count` rows, from `first` on, to the lanes of the tallies, which
 * the caller starts and closes. They lie within one piece. */
void machine_fold_piece(Machine *m, int64_t first, int count, int64_t start, int64_t end);

/* The lanes of a fold. Closed, they hold the results that machine_finish looks for. */
Tally machine_tally(const Machine *m, int fold);

/* Runs the steps that follow the folds, for `count` rows from `first` on. */
void machine_finish(Machine *m, int64_t first, int count);

static inline Tally tally_at(const Reducer *reducer, Tally tally, int64_t index) {
    return (Tally){tally.high + index * reducer->high_size, tally.low + index * reducer->low_size};
}
