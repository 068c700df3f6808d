/* metal.c: the driver for Metal, on macOS 13 or later. Card 0 is the system's default.
 *
 * Every buffer is in memory that the host can reach, so a transfer is a memcpy at a time when no
 * batch uses it. No binaries are given out, since macOS has its own cache of compiled shaders. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "device/gpu/driver.h"
#include "device/metal/batches.h"

enum {
    MOST_CARDS = 16,
    MOST_STAGED = 1 << 20, /* bytes: a larger upload waits for its buffer instead */
    COPY_UNIT = 4,         /* bytes: macOS copies only multiples of it */
    ASSUMED_UNITS = 32,    /* Metal does not tell, and Apple's GPUs have from 7 to 80 */
};

struct Card {
    Id device, options;
    bool shares_memory;
    Batches batches;
};

struct Memory {
    Id buffer;
    size_t size;
    uint64_t last_batch; /* that uses it, or 0 */
};

/* Cards */

static Id pooled(Id object) { return object ? SEND(Id, object, "autorelease") : NULL; }

static uint64_t identity(Id device) { return SEND(uint64_t, device, "registryID"); }

/* Either of Metal's answers can be empty when the other is not. The devices belong to the pool. */
static int find_devices(Id *devices) {
    Id usual = pooled(metal.create_default_device()), all = pooled(metal.copy_all_devices());
    int found = 0;
    if (usual) devices[found++] = usual;
    for (uint64_t i = 0; all && i < SEND(uint64_t, all, "count") && found < MOST_CARDS; i++) {
        Id device = SEND_WITH(Id, all, "objectAtIndex:", (uint64_t), i);
        if (!usual || identity(device) != identity(usual)) devices[found++] = device;
    }
    return found;
}

static int count(Ctx *c) {
    if (!metal_load(c)) return 0;
    Id devices[MOST_CARDS];
    void *pool = objc.begin_pool();
    int found = find_devices(devices);
    objc.end_pool(pool);
    if (!found) refuse(c, ERR_DEVICE, "Metal has no devices");
    return found;
}

/* By default math is fast and loose, and the language depends on how the program was built. */
static Id new_options(void) {
    Id options = SEND(Id, SEND(Id, objc.class_named("MTLCompileOptions"), "alloc"), "init");
    SEND_WITH(void, options, "setLanguageVersion:", (uint64_t), METAL_LANGUAGE_3_0);
    if (SEND_WITH(bool, options, "respondsToSelector:", (Selector),
                  objc.selector("setMathMode:"))) {
        SEND_WITH(void, options, "setMathMode:", (int64_t), METAL_MATH_SAFE);
        SEND_WITH(void, options, "setMathFloatingPointFunctions:", (int64_t),
                  METAL_FUNCTIONS_PRECISE);
    } else { /* before macOS 15 */
        SEND_WITH(void, options, "setFastMathEnabled:", (bool), false);
    }
    return options;
}

static void describe(Id device, CardInfo *info) {
    *info = (CardInfo){.is_gpu = true,
                       .has_simd_matrices = SEND_WITH(bool, device, "supportsFamily:", (int64_t),
                                                      METAL_FAMILY_APPLE_7),
                       .units = ASSUMED_UNITS,
                       .memory = SEND(uint64_t, device, "recommendedMaxWorkingSetSize"),
                       .largest_buffer = SEND(uint64_t, device, "maxBufferLength")};
    snprintf(info->name, sizeof info->name, "%s", metal_text(SEND(Id, device, "name")));
    snprintf(info->compiler, sizeof info->compiler, "Metal Shading Language 3.0");
}

static bool finish(Ctx *c, Card *card) {
    void *pool = objc.begin_pool();
    bool ok = batches_wait(c, &card->batches, batches_open_number(&card->batches));
    objc.end_pool(pool);
    return ok;
}

static bool flush(Ctx *c, Card *card) {
    void *pool = objc.begin_pool();
    bool ok = batches_commit(c, &card->batches);
    objc.end_pool(pool);
    return ok;
}

/* Freeing an object may put others in the pool. */
static void release_in_pool(Id object) {
    void *pool = objc.begin_pool();
    object_release(object);
    objc.end_pool(pool);
}

static void close_card(Card *card) {
    finish(&(Ctx){0}, card);
    release_in_pool(card->batches.queue);
    release_in_pool(card->options);
    release_in_pool(card->device);
    mem_free(card);
}

static Card *open_card(Ctx *c, int index, CardInfo *info) {
    Card *card = mem_zeroed(c, 1, sizeof *card);
    if (!card) return NULL;
    Id devices[MOST_CARDS];
    void *pool = objc.begin_pool();
    if (index < find_devices(devices)) {
        card->device = SEND(Id, devices[index], "retain");
        card->options = new_options();
        card->shares_memory = SEND(bool, card->device, "hasUnifiedMemory");
        card->batches.queue = SEND(Id, card->device, "newCommandQueue");
        describe(card->device, info);
    }
    objc.end_pool(pool);
    if (card->batches.queue) return card;
    close_card(card);
    return fail(c, ERR_DEVICE, "Metal cannot open it");
}

/* Memory */

static size_t whole_units(size_t size) { return (size + COPY_UNIT - 1) / COPY_UNIT * COPY_UNIT; }

static void *contents(Id buffer) { return SEND(void *, buffer, "contents"); }

static Id new_buffer(const Card *card, size_t size) {
    return SEND_WITH(Id, card->device, "newBufferWithLength:options:", (uint64_t, uint64_t),
                     whole_units(size), METAL_SHARED_AND_TRACKED);
}

/* Takes the buffer, which may be NULL. */
static Memory *new_memory(Ctx *c, Id buffer, size_t size) {
    Memory *memory = buffer ? mem_alloc(c, sizeof *memory) : NULL;
    if (memory)
        *memory = (Memory){buffer, size, 0};
    else
        object_release(buffer);
    return memory;
}

static Memory *allocate(Ctx *c, Card *card, size_t size) {
    void *pool = objc.begin_pool();
    Memory *memory = new_memory(c, new_buffer(card, size), size);
    objc.end_pool(pool);
    return memory ? memory : fail(c, ERR_MEMORY, "Metal cannot make a buffer");
}

/* Virtual machines refuse this. */
static Memory *wrap(Ctx *c, Card *card, const void *pages, size_t size) {
    if (!card->shares_memory) return NULL;
    void *pool = objc.begin_pool();
    Id buffer = SEND_WITH(Id, card->device, "newBufferWithBytesNoCopy:length:options:deallocator:",
                          (const void *, uint64_t, uint64_t, Id), pages, size,
                          METAL_SHARED_AND_TRACKED, NULL);
    Memory *memory = new_memory(c, buffer, size);
    objc.end_pool(pool);
    return memory;
}

static void release(Card *card, Memory *memory) {
    (void)card;
    release_in_pool(memory->buffer);
    mem_free(memory);
}

static bool copy_in_turn(Ctx *c, Batches *b, Memory *to, Id from, size_t size) {
    Id encoder = batches_begin_command(c, b, true);
    if (!encoder) return false;
    SEND_WITH(void, encoder, "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:",
              (Id, uint64_t, Id, uint64_t, uint64_t), from, 0, to->buffer, 0, size);
    to->last_batch = batches_open_number(b);
    return batches_end_command(c, b, size);
}

/* A block from the layer's pool is often still in use, and a loop should not stall on that. */
static bool upload(Ctx *c, Card *card, Memory *to, const void *from, size_t size) {
    Batches *b = &card->batches;
    void *pool = objc.begin_pool();
    bool stages = size && size <= MOST_STAGED && !batches_have_finished(b, to->last_batch);
    Id stage = stages ? new_buffer(card, size) : NULL;
    bool ok = stage || batches_wait(c, b, to->last_batch);
    if (ok) memcpy(contents(stage ? stage : to->buffer), from, size);
    if (stage) ok = copy_in_turn(c, b, to, stage, whole_units(size));
    object_release(stage);
    objc.end_pool(pool);
    return ok;
}

static bool download(Ctx *c, Card *card, void *to, Memory *from, size_t size) {
    void *pool = objc.begin_pool();
    bool ok = batches_wait(c, &card->batches, from->last_batch);
    if (ok) memcpy(to, contents(from->buffer), size);
    objc.end_pool(pool);
    return ok;
}

/* Kernels */

static void discard(Card *card, Pipeline *pipeline) {
    (void)card;
    release_in_pool((Id)pipeline);
}

/* An `error` is set for a mere warning too, so only the results tell of failure. */
static Pipeline *compile(Ctx *c, Card *card, const char *source, Text *binary) {
    (void)binary;
    void *pool = objc.begin_pool();
    Id error = NULL, function = NULL, pipeline = NULL;
    Id library = SEND_WITH(Id, card->device, "newLibraryWithSource:options:error:", (Id, Id, Id *),
                           metal_string(source), card->options, &error);
    if (library) {
        error = NULL;
        function = SEND_WITH(Id, library, "newFunctionWithName:", (Id), metal_string("run"));
    }
    if (function)
        pipeline =
            SEND_WITH(Id, card->device, "newComputePipelineStateWithFunction:error:", (Id, Id *),
                      function, &error);
    bool ok = pipeline && SEND(uint64_t, pipeline, "maxTotalThreadsPerThreadgroup") >= GROUP_SIZE;
    if (!pipeline)
        refuse(c, ERR_DEVICE, "Metal cannot compile a kernel: %s", metal_reason(error));
    else if (!ok)
        refuse(c, ERR_DEVICE, "Metal cannot run a kernel in groups of %d threads", GROUP_SIZE);
    if (!ok) object_release(pipeline);
    object_release(function);
    object_release(library);
    objc.end_pool(pool);
    return ok ? (Pipeline *)pipeline : NULL;
}

static bool encode(Ctx *c, Batches *b, Id pipeline, const Bindings *bindings, uint32_t groups) {
    Id encoder = batches_begin_command(c, b, false);
    if (!encoder) return false;
    size_t bytes = 0;
    SEND_WITH(void, encoder, "setComputePipelineState:", (Id), pipeline);
    for (int i = 0; i < bindings->memory_count; i++) {
        Memory *memory = bindings->memories[i];
        SEND_WITH(void, encoder, "setBuffer:offset:atIndex:", (Id, uint64_t, uint64_t),
                  memory->buffer, 0, i);
        memory->last_batch = batches_open_number(b);
        bytes += memory->size;
    }
    SEND_WITH(void, encoder, "setBytes:length:atIndex:", (const void *, uint64_t, uint64_t),
              bindings->words, bindings->word_count * sizeof *bindings->words,
              bindings->memory_count);
    SEND_WITH(void, encoder, "dispatchThreadgroups:threadsPerThreadgroup:", (MetalSize, MetalSize),
              ((MetalSize){groups, 1, 1}), ((MetalSize){GROUP_SIZE, 1, 1}));
    return batches_end_command(c, b, bytes);
}

static bool dispatch(Ctx *c, Card *card, Pipeline *pipeline, const Bindings *bindings,
                     uint32_t groups) {
    void *pool = objc.begin_pool();
    bool ok = encode(c, &card->batches, (Id)pipeline, bindings, groups);
    objc.end_pool(pool);
    return ok;
}

const Driver metal_driver = {
    .name = "metal",
    .count = count,
    .open = open_card,
    .close = close_card,
    .allocate = allocate,
    .release = release,
    .wrap = wrap,
    .upload = upload,
    .download = download,
    .compile = compile,
    .discard = discard,
    .dispatch = dispatch,
    .flush = flush,
    .finish = finish,
};
