/* code.h: a kernel as the CPU runs it: instructions for a machine whose registers each hold a
 * tile of values, small enough to stay in the first-level cache. Dispatch costs a call for each
 * instruction and tile, so there is no pause to compile and little lost to interpreting. */
#pragma once

#include "device/cpu/native.h"
#include "device/device.h"

typedef enum {
    RUN_CONSTANT,
    RUN_LOAD,
    RUN_UNPACK,
    RUN_IOTA,
    RUN_LOOP,
    RUN_ROOM, /* for one more result of the native loop that takes it as an argument */
    RUN_FOLD,
    RUN_SPREAD, /* makes a value for each row into one for each index */
    RUN_STORE,
} Action;

enum { CONSTANT_BYTES = GROUP * sizeof(Scalar) };
enum { MAX_INSTRUCTIONS = 2 * MAX_STEPS, MAX_ARGUMENTS = X86_STRIPS - 1 };

/* An instruction's result is known by the instruction's own index. */
typedef struct {
    Action action;
    bool per_row;
    Outlet outlet;       /* a shorter way for a loop's result, which then has one user */
    bool is_only_stored; /* a loop's one result, which no other instruction reads */
    int size;            /* of an element of the result; of the operand, for a store */
    int arity;
    int16_t args[MAX_ARGUMENTS];
    int reg;
    int slot;  /* an operand or a constant; for a loop or room, the operand to write directly */
    int tally; /* of a fold, or of the sum that a loop feeds */
    union {
        struct {
            Loop *loop; /* one of these three is set */
            Chain *chain;
            Native native, to_outlet;
            uint8_t links[MAX_LINKS];
        };
        const Reducer *reducer;
    };
} Instruction;

static inline bool reads_memory(const Instruction *step) {
    return step->action == RUN_LOAD || step->action == RUN_UNPACK;
}

static inline bool has_operand(const Instruction *step) {
    return reads_memory(step) || step->action == RUN_IOTA || step->action == RUN_STORE;
}

struct Compiled {
    int count, registers, folds;
    int widest, widest_in_tile; /* element sizes: of all, and leaving out values for each row */
    int passes;                 /* over a whole tile: loops and folds */
    int native_passes;
    int cost;                           /* cycles for a vector of indices */
    const Reducer *reducers[MAX_FOLDS]; /* by tally */

    /* To compile again, with native regions, once the kernel has done enough work. */
    Step *steps;
    int step_count;
    int64_t elements;
    bool is_hot;
    Compiled *faster; /* NULL if that failed */

    Instruction instructions[];
};

/* The code to run on this many more elements. */
const Compiled *cpu_code_for(Ctx *c, Compiled *code, int64_t elements);
