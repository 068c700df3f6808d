/* driver.h: all that the shared GPU layer needs from Metal, CUDA or OpenCL.
 *
 * A driver opens its maker's library on first use, so tns starts and runs without it. A card has
 * one queue, which does its work in the order given. Only `download` and `finish` need wait for it,
 * and any call may report a failure of earlier work. An error says what failed and why; exhausted
 * memory is ERR_MEMORY, and any other fault ERR_DEVICE. All calls come from the main thread. */
#pragma once

#include "base/text.h"
#include "device/drivers.h"
#include "tensor/dtype.h"

/* As in kernels/gpu/dialect.k. Metal has 31 slots, and 4 KiB for parameters. */
enum { GROUP_SIZE = 256, MAX_BINDINGS = 30, MAX_WORDS = 448 };

/* Each driver casts these to its own types. */
typedef struct Card Card;
typedef struct Memory Memory;
typedef struct Pipeline Pipeline;

typedef struct {
    char name[128];
    char compiler[256]; /* all else that a compiled binary depends on, such as versions */
    bool is_gpu;        /* not a processor that stands in for one */
    bool has_f64;
    bool has_simd_matrices; /* Metal's simdgroup_matrix */
    int units;              /* multiprocessors: about how many groups run at once, at the least */
    size_t memory, largest_buffer;
} CardInfo;

typedef struct {
    Memory *memories[MAX_BINDINGS]; /* one may come several times */
    int64_t words[MAX_WORDS];
    int memory_count, word_count; /* the kernel's PARAMETER_WORDS, which is at least 1 */
} Bindings;

/* Matrices in a card's memory. All is counted in elements. */
typedef struct {
    Memory *memory;
    int64_t offset, row, column, batch;
} Matrices;

/* out = a @ b, or out += a @ b, for each of `count`. `out` is dense. */
typedef struct {
    DType dtype;
    int64_t count, m, k, n;
    Matrices a, b, out;
    bool adds;
} Gemm;

typedef struct {
    const char *name;

    /* The number of cards. If there are none, an error says why: a missing library, say. */
    int (*count)(Ctx *c);
    Card *(*open)(Ctx *c, int index, CardInfo *info);
    void (*close)(Card *card); /* waits for the queue; all else of the card's has been freed */

    /* `size` is not 0. What is released may still be in use by the queue. */
    Memory *(*allocate)(Ctx *c, Card *card, size_t size);
    void (*release)(Card *card, Memory *memory);
    /* Optional: read-only pages of the host's, used where they lie. NULL with no error if they
     * cannot be. The layer finishes the queue before it releases them. */
    Memory *(*wrap)(Ctx *c, Card *card, const void *pages, size_t size);

    /* These take their turn in the queue, and are done with the host's bytes when they return. */
    bool (*upload)(Ctx *c, Card *card, Memory *to, const void *from, size_t size);
    bool (*download)(Ctx *c, Card *card, void *to, Memory *from, size_t size);

    /* `source` has one kernel, named run. A `binary` that is not empty came from an earlier call
     * with the same source and compiler. Otherwise, or if it is refused, the driver may put one
     * there. */
    Pipeline *(*compile)(Ctx *c, Card *card, const char *source, Text *binary);
    void (*discard)(Card *card, Pipeline *pipeline); /* which the queue may still be running */

    bool (*dispatch)(Ctx *c, Card *card, Pipeline *pipeline, const Bindings *bindings,
                     uint32_t groups);

    /* Optional: a large product by the maker's library. False with no error if it declines. */
    bool (*gemm)(Ctx *c, Card *card, const Gemm *gemm);

    bool (*flush)(Ctx *c, Card *card); /* sets going what has been queued */
    bool (*finish)(Ctx *c, Card *card);
} Driver;

#define DECLARE_DRIVER(name) extern const Driver name##_driver;
DRIVERS(DECLARE_DRIVER)
