/* capture.h: what an executable is made of, and the engine's side of its capture. */
#pragma once

#include "device/device.h"
#include "plan/executable.h"

/* A buffer that is a different one in each run. The commands point at its `window`, which a run
 * sets. Any other buffer that they read is fixed, and kept. */
typedef struct Slot {
    Buffer window;
    enum { SLOT_INPUT, SLOT_RESULT, SLOT_SCRATCH } role;
    bool needs_aligning; /* it is an input that was aligned at the capture */
    size_t size;
    size_t first, last;   /* the moves that use it */
    size_t arena, offset; /* of scratch */
    Buffer *result;       /* during a run */
} Slot;

/* A constant of a kernel that is the value of an array of rank 0. */
typedef struct {
    Scalar *constant;
    const Slot *source;
} Patch;

/* A guard: bytes that the host read during the capture, and that a run must find again. */
typedef struct {
    const Slot *slot;
    size_t offset, size;
    char expected[];
} Expectation;

/* A command, or else a guard. */
typedef struct {
    Command *command;
    size_t patches; /* how many of the executable's it takes, in order */
    Expectation *guard;
} Move;

/* A result is in a slot, or is an input as it came, or is the same every time. */
typedef struct {
    DType dtype;
    Shape shape;
    const Site *site;
    const Slot *slot;
    Tensor *fixed;
    size_t input;
} Outcome;

typedef struct {
    size_t size;
    Buffer *buffer; /* during a run */
} Scratch;

#define LIST(Item)              \
    struct {                    \
        Item *items;            \
        size_t count, capacity; \
    }

struct Executable {
    LIST(Slot *) slots; /* the inputs' come first */
    LIST(Buffer *) fixed;
    LIST(Move) moves;
    LIST(Patch) patches;
    LIST(Outcome) outcomes;
    LIST(Scratch) arenas;
    size_t scratch_size; /* of them all */
};

/* Gives the scratch slots their places, sharing those whose uses do not overlap. */
bool executable_lay_out(Ctx *c, Executable *e);

/* These do nothing unless a capture is under way. */
bool capture_command(Ctx *c, const Command *command);
bool capture_read(Ctx *c, const Tensor *t, const Array *dense); /* by the host */

/* A replay has only its own buffers to write over. */
bool capture_may_overwrite(const Ctx *c, const Buffer *buffer);
