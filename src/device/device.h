/* device.h: all that the planner knows of a device, and the devices that there are. */
#pragma once

#include "base/text.h"
#include "device/command.h"
#include "tensor/tensor.h"

enum { ALL_DTYPES = (1 << DTYPE_COUNT) - 1 };

struct Device {
    Site site;
    uint32_t dtypes;   /* those that it can compute in: a bit for each DType */
    int most_operands; /* of a kernel */
    size_t memory;     /* 0 if it has the host's */
    Buffer *(*allocate)(Ctx *c, size_t size);

    /* Optional: an op of the program that it lacks, or NULL. */
    const char *(*lacks)(const Device *device, const Program *program);
    bool (*has_routine)(const struct Work *work); /* optional too */
    Compiled *(*compile)(Ctx *c, const Device *device, const Program *program);
    void (*discard)(Compiled *compiled);
    bool (*run)(Ctx *c, const Command *command);

    /* The host's alone: one step on single elements, with the bits that its kernels would give. */
    Scalar (*apply)(StepKind kind, Op op, DType from, DType to, const Scalar *args);

    /* The others' alone. They queue their work; this sets it going, and may wait for it. */
    bool (*settle)(Ctx *c, const Device *device, bool waits);
    void (*close)(const Device *device);
};

static inline bool device_has(const Device *device, DType dtype) {
    return device->dtypes >> dtype & 1;
}
static inline bool device_is_host(const Device *device) { return device->apply != NULL; }

/* The CPU, which lacks nothing. Call host_open before any use. */
const Device *host_device(void);
bool host_open(Ctx *c);

/* By a name such as "cpu", "cuda", "cuda:1" or "auto". It is opened at the first call. */
const Device *device_find(Ctx *c, const char *name);

/* From now on, a name with no number means this card of its kind, counting round. */
void devices_prefer(int card);

/* These are of the devices other than the host that have been opened. */
bool devices_are_open(void);
bool devices_settle(Ctx *c, bool waits);
void devices_close(void); /* after every buffer and kernel has been released */
