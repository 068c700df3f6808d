/* gpu.h: the device that any driver makes, and what its kernels share. */
#pragma once

#include "base/ring.h"
#include "device/device.h"
#include "device/gpu/driver.h"

typedef struct {
    Memory *memory;
    size_t size;
} Block;

enum { POOLED_BLOCKS = 64, PIPELINE_SLOTS = 512 };

typedef struct Gpu {
    Device device;
    char name[32];
    const Driver *driver;
    Card *card;
    CardInfo info;
    int64_t narrow_limit; /* kernels use 32-bit indices below this, which tests lower */
    long dispatches;

    /* memory.c */
    Block pool[POOLED_BLOCKS]; /* oldest first */
    int pool_count;
    size_t pooled_bytes;
    Ring copies; /* of what the host has too, least lately used first */
    size_t copied_bytes;

    /* matmul.c */
    enum { MATRICES_UNTRIED, MATRICES_TRUSTED, MATRICES_GIVEN_UP } simd_matrices;

    /* pipelines.c */
    struct Known *pipelines[PIPELINE_SLOTS];
} Gpu;

/* Named "opencl" for card 0, then "opencl:1". Close it through its device. */
Gpu *gpu_open(Ctx *c, const Driver *driver, int index);

bool gpu_describe(Ctx *c, Text *line, const Gpu *gpu);

static inline Gpu *gpu_of(const Device *device) { return (Gpu *)device; }

/* One run of a kernel, as it is put together. An error sticks: only dispatch_run need be checked.
 *
 *     Dispatch d;
 *     dispatch_begin(&d, c, gpu);
 *     dispatch_word(&d, dispatch_write(&d, &out));
 *     dispatch_word(&d, dispatch_read(&d, &in));
 *     return dispatch_run(&d, source, groups); */
typedef struct {
    Ctx *c;
    Gpu *gpu;
    Bindings bindings;
} Dispatch;

void dispatch_begin(Dispatch *d, Ctx *c, Gpu *gpu);

/* Bind an array to the next slot, sending it to the card if need be. They give what stands for
 * array->layout.offset there: the place of its first element, counted in elements. The strides are
 * the same. A written array may be read too. */
int64_t dispatch_read(Dispatch *d, const Array *array);
int64_t dispatch_write(Dispatch *d, const Array *array);

/* The same for all of a buffer from the device's `allocate`, which starts at 0. */
void dispatch_buffer(Dispatch *d, Buffer *buffer, bool written);

void dispatch_word(Dispatch *d, int64_t word);

/* `source` goes after the dialect, and is compiled when first seen. Sizes, strides and numbers
 * belong in the words, so that it comes again. */
bool dispatch_run(Dispatch *d, const char *source, int64_t groups);

/* A dispatch cannot be interrupted, and a watchdog ends one that takes seconds. So long work is cut
 * into several, with this between them. False after an interrupt, too. */
bool gpu_pause(Ctx *c, Gpu *gpu);

/* The families of kernels. Each does a command of its kind. */
const char *fused_lacks(const Device *device, const Program *program);
Compiled *fused_compile(Ctx *c, const Device *device, const Program *program);
void fused_discard(Compiled *compiled);
bool fused_launch(Ctx *c, Gpu *gpu, const Command *command);
bool gpu_scan(Ctx *c, Gpu *gpu, const Command *command);
bool gpu_select(Ctx *c, Gpu *gpu, const Command *command); /* a gather, a check or a scatter */
bool gpu_compress(Ctx *c, Gpu *gpu, const Command *command);
bool gpu_matmul(Ctx *c, Gpu *gpu, const Command *command);
bool gpu_has_routine(const struct Work *work);
bool gpu_routine(Ctx *c, Gpu *gpu, const Command *command);
