/* device.h: all that the planner knows of a device.
 * Shapes are already checked and never empty. An `out` is a dense, row-major buffer of the
 * right size. Nothing that is written overlaps anything that is read, unless it says so here. */
#pragma once

#include "device/kernel.h"

typedef struct Compiled Compiled;

/* The elements that NumPy's array[:, ..., i, j, ...] picks, with `axis` colons. */
typedef struct {
    Array array;
    int axis, count;
    const Array *indices; /* i64, of one shape, not yet checked against the array's */
} Selection;

typedef struct {
    const char *name;
    uint32_t dtypes; /* those that it can compute in: a bit for each DType */
    bool (*open)(Ctx *c);
    Buffer *(*allocate)(Ctx *c, size_t size);

    Compiled *(*compile)(Ctx *c, const Program *program);
    void (*discard)(Compiled *compiled);
    bool (*launch)(Ctx *c, Compiled *compiled, const Launch *launch);

    /* One step on single elements, with the bits that a kernel would give. */
    Scalar (*apply)(StepKind kind, Op op, DType from, DType to, const Scalar *args);

    bool (*scan)(Ctx *c, Buffer *out, Fold fold, const Array *dense, int axis, Carry *carry);
    bool (*gather)(Ctx *c, Buffer *out, const Selection *from);
    /* With no values, only checks the indices. If it `adds` them, to a dense array of a float or
     * complex compute type, it does so in order, and fails before it writes or not at all. */
    bool (*scatter)(Ctx *c, const Selection *to, const Array *values, bool adds);
    /* An array with no buffer stands for its own indices. */
    bool (*compress)(Ctx *c, Buffer *out, const Array *array, const Array *dense_mask);
    /* With a carry, `out` must be the same each time. */
    bool (*matmul)(Ctx *c, Buffer *out, const Array *a, const Array *b, Carry *carry);
} Device;

const Device *default_device(void);
