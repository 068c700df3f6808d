/* execute.h: the inside of a machine, and its instructions other than folds, for machine.c. */
#pragma once

#include "device/cpu/lookahead.h"
#include "device/cpu/machine.h"

/* What a load left in its register. A broadcast operand often needs the same again. */
typedef struct {
    const char *source;
    int rows, columns;
} Loaded;

struct Machine {
    const Job *job;
    char *registers, *spare, *tallies;
    Loaded loaded[MAX_OPERANDS];
    Lookahead ahead;
    Fetch fetches[X86_FETCHES];
    Strip values[]; /* by instruction */
};

static inline Strip dense_strip(char *data, int size, int columns) {
    return (Strip){data, round_up(columns, GROUP) * size, (ptrdiff_t)GROUP * size};
}

static inline Strip register_of(const Machine *m, const Instruction *step, int columns) {
    return dense_strip(m->registers + (size_t)step->reg * m->job->register_size, step->size,
                       columns);
}

/* Leaves the instruction's value for this tile in m->values. */
void execute(Machine *m, int index, const Tile *tile);

/* Runs a loop whose outlet is a sum. The tile is whole groups of one row, and starts a turn. */
void execute_into_sum(Machine *m, const Instruction *step, const Tile *tile);

/* The value with every element present, for what cannot take a step of 0. */
Strip written_out(const Machine *m, Strip value, int size, const Tile *tile);
