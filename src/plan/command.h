/* command.h: one call of the device, as data, so that it can be kept and run again. */
#pragma once

#include "base/profile.h"
#include "plan/cache.h"

typedef enum {
    COMMAND_LAUNCH,   /* the arrays are the kernel's operands */
    COMMAND_SCAN,     /* of one dense array */
    COMMAND_GATHER,   /* an array, then its indices */
    COMMAND_CHECK,    /* the same, but only checks the indices; the array needs no buffer */
    COMMAND_SCATTER,  /* the values, the array that they go into, then its indices */
    COMMAND_COMPRESS, /* an array, which may have no buffer, and a dense mask */
    COMMAND_MATMUL,
} CommandKind;

typedef struct {
    CommandKind kind;
    Array *arrays;
    int count;
    Buffer *out; /* the dense result, of the kinds that have one */

    Kernel *kernel;
    Launch *launch; /* which has no carry, if the command is to be copied */
    /* Unless NULL: for each of the launch's constants, NULL or the buffer that has its value. */
    Buffer *const *constant_sources;
    const Share *shares; /* in the time of a launch, if the run is being profiled */
    int share_count;
    Fold fold;
    int axis;
    bool adds; /* of a scatter */
    Span span; /* of a copy */
} Command;

bool command_execute(Ctx *c, const Device *device, const Command *command);

/* Whether it writes to arrays[i]. */
bool command_writes(const Command *command, int i);

/* A copy keeps its kernel, and remembers c->here. Its buffers are the caller's to keep alive. */
Command *command_copy(Ctx *c, const Command *command);
void command_free(Command *copy);
