/* command.h: one piece of work for a device, as data, so that it can be kept and run again.
 * Shapes are already checked and never empty. Nothing that is written overlaps anything that is
 * read, unless it says so here or in kernel.h. */
#pragma once

#include "base/profile.h"
#include "device/kernel.h"

typedef struct Device Device;
typedef struct Compiled Compiled;

typedef struct {
    long refs;
    const Device *device;
    Compiled *compiled;
    int count;
    Step steps[];
} Kernel;

void kernel_release(Kernel *kernel);

typedef enum {
    COMMAND_LAUNCH,   /* the arrays are the kernel's operands */
    COMMAND_SCAN,     /* of one dense array */
    COMMAND_GATHER,   /* an array, then its indices */
    COMMAND_CHECK,    /* the same, but only checks the indices; the array needs no buffer */
    COMMAND_SCATTER,  /* the values, the array that they go into, then its indices */
    COMMAND_COMPRESS, /* an array, which may have no buffer, and a dense mask */
    COMMAND_MATMUL,
    COMMAND_ROUTINE,
} CommandKind;

typedef struct {
    CommandKind kind;
    Array *arrays;
    int count;
    Buffer *out; /* the dense result, of the kinds that have one */

    const Device *device;
    /* Of a scan or a product, whose `out` is then the same each time. A launch has its own. A
     * command with a carry is never copied. */
    Carry *carry;

    Kernel *kernel;
    Launch *launch;
    /* Unless NULL: for each of the launch's constants, NULL or the buffer that has its value. */
    Buffer *const *constant_sources;
    const Share *shares; /* in the time of a launch, if the run is being profiled */
    int share_count;
    Fold fold;
    int axis;
    /* Of a scatter, which takes its values in order, into a dense array. Unless it copies, that is
     * of a compute type, and once it has written it fails only as it would on every run. */
    Op op;
    const struct Work *work; /* of a routine, but for its buffers: see command_work */
    Span span;               /* of a copy */
} Command;

/* The elements that NumPy's array[:, ..., i, j, ...] picks, with `axis` colons. */
typedef struct {
    Array array;
    int axis, count;
    const Array *indices; /* i64, of one shape, not yet checked against the array's */
} Selection;

Selection command_selection(const Command *command); /* of a gather, a check or a scatter */

struct Work command_work(const Command *command); /* of a routine */

bool command_execute(Ctx *c, const Command *command);

/* Whether it writes to arrays[i]. */
bool command_writes(const Command *command, int i);

/* A copy keeps its kernel, and remembers c->here. Its buffers are the caller's to keep alive. */
Command *command_copy(Ctx *c, const Command *command);
void command_free(Command *copy);
