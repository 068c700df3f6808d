/* cuda.c: the driver for NVIDIA's cards, through the driver API. A card has one stream, in its
 * primary context, which cuBLAS shares. A Memory is an address on the card. */
#include <stdio.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/library.h"
#include "base/memory.h"
#include "device/cuda/toolkit.h"

/* Transfers go through two stages of pinned memory: the card copies one while the host does the
 * other. Small uploads share a stage, so that they need not wait for the stream. */
enum { STAGE_BYTES = 4 << 20, STAGE_ALIGNMENT = 256 };

typedef struct {
    char *bytes;
    CuEvent idle; /* follows the last copy that uses the stage */
} Stage;

struct Card {
    int device;
    Target target;
    CuContext context;
    CuStream stream;
    bool has_pool; /* so memory comes and goes in the stream's order, with no waiting */
    Stage stages[2];
    size_t turn, used; /* the stage that uploads are filling, and its bytes that they have taken */
    CuStatus fault;    /* of the stream: what was queued is lost, so nothing later can be trusted */
    Blas blas;
};

struct Pipeline {
    CuModule module;
    CuFunction function;
};

static Cuda cu;

static bool succeeds(Ctx *c, CuStatus status, const char *doing) {
    if (!status) return true;
    const char *cause = NULL;
    cu.GetErrorString(status, &cause);
    return refuse(c, status == NV_CUDA_ERROR_OUT_OF_MEMORY ? ERR_MEMORY : ERR_DEVICE,
                  "CUDA cannot %s: %s (error %u)", doing, cause ? cause : "it was refused", status);
}

/* Any call may report a fault of earlier work. If so, the stream reports it too. */
static bool goes_on(Ctx *c, Card *card, CuStatus status, const char *doing) {
    if (status && !card->fault) {
        CuStatus of_stream = cu.StreamQuery(card->stream);
        if (of_stream != NV_CUDA_ERROR_NOT_READY) card->fault = of_stream;
    }
    return card->fault ? succeeds(c, card->fault, "go on, as the device was lost")
                       : succeeds(c, status, doing);
}

static bool enter(Ctx *c, Card *card) {
    return goes_on(c, card, cu.CtxSetCurrent(card->context), "use the device");
}

static bool flush(Ctx *c, Card *card) {
    if (!enter(c, card)) return false;
    CuStatus status = cu.StreamQuery(card->stream);
    return status == NV_CUDA_ERROR_NOT_READY || goes_on(c, card, status, "start its work");
}

static bool finish(Ctx *c, Card *card) {
    cu.CtxSetCurrent(card->context);
    if (!card->fault) card->fault = cu.StreamSynchronize(card->stream);
    return goes_on(c, card, card->fault, "finish its work");
}

/* Opening */

static int count(Ctx *c) {
#define CU_NAME(name, suffix, ...) "cu" #name #suffix,
    static const char *const names[] = {EACH_CU_FUNCTION(CU_NAME) NULL};
    static const char *const paths[] = {"libcuda.so.1", NULL};
    static int cards;
    if (cards) return cards;
    if (!library_load(c, paths, names, &cu))
        error_prefix(c, "CUDA needs NVIDIA's driver: ");
    else if (succeeds(c, cu.Init(0), "start") &&
             succeeds(c, cu.DeviceGetCount(&cards), "count its devices") && !cards)
        refuse(c, ERR_DEVICE, "CUDA has no devices");
    return cards;
}

static CuStatus ask(const Card *card, unsigned attribute, int *value) {
    return cu.DeviceGetAttribute(value, attribute, card->device);
}

static bool describe(Ctx *c, Card *card, int index, CardInfo *info) {
    *info = (CardInfo){.is_gpu = true, .has_f64 = true};
    int version = 0, major = 0, minor = 0;
    CuStatus status = cu.DeviceGet(&card->device, index);
    if (!status) status = cu.DeviceGetName(info->name, sizeof info->name - 1, card->device);
    if (!status) status = cu.DeviceTotalMem(&info->memory, card->device);
    if (!status) status = cu.DriverGetVersion(&version);
    if (!status) status = ask(card, NV_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major);
    if (!status) status = ask(card, NV_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor);
    if (!status) status = ask(card, NV_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &info->units);
    if (!succeeds(c, status, "describe it")) return false;
    card->target = (Target){version / 1000, major * 10 + minor};
    info->largest_buffer = info->memory;
    /* NVRTC's version is left out: to ask would load it, and an image outlives its compiler. */
    snprintf(info->compiler, sizeof info->compiler, "CUDA %d.%d, sm_%d, " NVRTC_ARITHMETIC,
             version / 1000, version % 1000 / 10, card->target.capability);
    if (card->target.release >= OLDEST_RELEASE && card->target.capability >= OLDEST_CAPABILITY)
        return true;
    refuse(c, ERR_DEVICE, "it needs CUDA %d and compute capability %d.%d, but has %d and %d.%d",
           OLDEST_RELEASE, OLDEST_CAPABILITY / 10, OLDEST_CAPABILITY % 10, card->target.release,
           major, minor);
    error_hint(c, "the device 'opencl' works with older cards and drivers");
    return false;
}

/* By default a pool gives all its spare memory back at each wait. */
static bool open_pool(const Card *card, uint64_t kept_bytes) {
    CuPool pool;
    int has_pools;
    return !ask(card, NV_CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, &has_pools) && has_pools &&
           !cu.DeviceGetDefaultMemPool(&pool, card->device) &&
           !cu.MemPoolSetAttribute(pool, NV_CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept_bytes);
}

static CuStatus start(Card *card) {
    CuStatus status = cu.DevicePrimaryCtxRetain(&card->context, card->device);
    if (!status) status = cu.CtxSetCurrent(card->context);
    if (!status) status = cu.StreamCreate(&card->stream, NV_CU_STREAM_NON_BLOCKING);
    for (size_t i = 0; !status && i < COUNT_OF(card->stages); i++) {
        void *bytes = NULL;
        status = cu.MemAllocHost(&bytes, STAGE_BYTES);
        card->stages[i].bytes = bytes;
        if (!status) status = cu.EventCreate(&card->stages[i].idle, NV_CU_EVENT_DISABLE_TIMING);
    }
    return status;
}

static void close_card(Card *card) {
    if (card->stream) finish(&(Ctx){0}, card);
    cublas_close(&card->blas);
    for (size_t i = 0; i < COUNT_OF(card->stages); i++) {
        if (card->stages[i].idle) cu.EventDestroy(card->stages[i].idle);
        if (card->stages[i].bytes) cu.MemFreeHost(card->stages[i].bytes);
    }
    if (card->stream) cu.StreamDestroy(card->stream);
    if (card->context) cu.DevicePrimaryCtxRelease(card->device);
    mem_free(card);
}

static Card *open_card(Ctx *c, int index, CardInfo *info) {
    Card *card = mem_zeroed(c, 1, sizeof *card);
    if (!card) return NULL;
    if (describe(c, card, index, info) && succeeds(c, start(card), "open it")) {
        card->has_pool = open_pool(card, info->memory / 4);
        return card;
    }
    /* A card that others have filled is just not available: "auto" goes on to the next. */
    c->error.kind = ERR_DEVICE;
    close_card(card);
    return NULL;
}

/* Memory */

static CuAddress address_of(const Memory *memory) { return (uintptr_t)memory; }

static Memory *allocate(Ctx *c, Card *card, size_t size) {
    if (!enter(c, card)) return NULL;
    CuAddress address = 0;
    CuStatus status = card->has_pool ? cu.MemAllocAsync(&address, size, card->stream)
                                     : cu.MemAlloc(&address, size);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the host never reads through it
    return goes_on(c, card, status, "make a buffer") ? (Memory *)(uintptr_t)address : NULL;
}

static void release(Card *card, Memory *memory) {
    if (card->has_pool) {
        cu.CtxSetCurrent(card->context);
        cu.MemFreeAsync(address_of(memory), card->stream);
    } else {
        finish(&(Ctx){0}, card);
        cu.MemFree(address_of(memory));
    }
}

static size_t piece_at(size_t at, size_t size) {
    return size - at < STAGE_BYTES ? size - at : STAGE_BYTES;
}

static CuStatus upload_piece(Card *card, CuAddress to, const char *from, size_t size) {
    if (card->used + size > STAGE_BYTES) {
        CuStatus status = cu.EventSynchronize(card->stages[!card->turn].idle);
        if (status) return status;
        card->turn = !card->turn;
        card->used = 0;
    }
    const Stage *stage = &card->stages[card->turn];
    const void *staged = memcpy(stage->bytes + card->used, from, size);
    card->used += (size + STAGE_ALIGNMENT - 1) / STAGE_ALIGNMENT * STAGE_ALIGNMENT;
    CuStatus status = cu.MemcpyHtoDAsync(to, staged, size, card->stream);
    return status ? status : cu.EventRecord(stage->idle, card->stream);
}

static bool upload(Ctx *c, Card *card, Memory *to, const void *from, size_t size) {
    bool ok = enter(c, card);
    for (size_t at = 0; ok && at < size; at += STAGE_BYTES) {
        CuStatus status =
            upload_piece(card, address_of(to) + at, (const char *)from + at, piece_at(at, size));
        ok = goes_on(c, card, status, "send an array") && (!at || keep_going(c));
    }
    return ok;
}

static const Stage *stage_at(const Card *card, size_t at) {
    return &card->stages[at / STAGE_BYTES % COUNT_OF(card->stages)];
}

static CuStatus request_piece(const Card *card, CuAddress from, size_t at, size_t size) {
    if (at >= size) return 0;
    const Stage *stage = stage_at(card, at);
    CuStatus status = cu.MemcpyDtoHAsync(stage->bytes, from + at, piece_at(at, size), card->stream);
    return status ? status : cu.EventRecord(stage->idle, card->stream);
}

static bool download(Ctx *c, Card *card, void *to, Memory *from, size_t size) {
    const char *doing = "fetch an array";
    card->used = STAGE_BYTES; /* so that the next upload waits for whatever is left under way */
    bool ok =
        enter(c, card) && goes_on(c, card, request_piece(card, address_of(from), 0, size), doing);
    for (size_t at = 0; ok && at < size; at += STAGE_BYTES) {
        CuStatus status = request_piece(card, address_of(from), at + STAGE_BYTES, size);
        if (!status) status = cu.EventSynchronize(stage_at(card, at)->idle);
        ok = goes_on(c, card, status, doing) && (!at || keep_going(c));
        if (ok) memcpy((char *)to + at, stage_at(card, at)->bytes, piece_at(at, size));
    }
    return ok;
}

/* Kernels */

static CuStatus load_image(Pipeline *pipeline, const Text *image) {
    CuStatus status = cu.ModuleLoadData(&pipeline->module, image->bytes);
    if (status) return status;
    status = cu.ModuleGetFunction(&pipeline->function, pipeline->module, "run");
    if (status) cu.ModuleUnload(pipeline->module);
    return status;
}

static Pipeline *compile(Ctx *c, Card *card, const char *source, Text *binary) {
    Pipeline *pipeline = enter(c, card) ? mem_alloc(c, sizeof *pipeline) : NULL;
    if (!pipeline || (binary->length && load_image(pipeline, binary) == 0)) return pipeline;
    binary->length = 0;
    if (nvrtc_compile(c, card->target, source, binary) &&
        goes_on(c, card, load_image(pipeline, binary), "load a kernel"))
        return pipeline;
    mem_free(pipeline);
    return NULL;
}

static void discard(Card *card, Pipeline *pipeline) {
    finish(&(Ctx){0}, card);
    cu.ModuleUnload(pipeline->module);
    mem_free(pipeline);
}

static bool dispatch(Ctx *c, Card *card, Pipeline *pipeline, const Bindings *b, uint32_t groups) {
    void *arguments[MAX_BINDINGS + 1]; /* where each lies: the launch copies them */
    for (int i = 0; i < b->memory_count; i++) arguments[i] = (void *)&b->memories[i];
    arguments[b->memory_count] = (void *)b->words;
    if (!enter(c, card)) return false;
    CuStatus status = cu.LaunchKernel(pipeline->function, groups, 1, 1, GROUP_SIZE, 1, 1, 0,
                                      card->stream, arguments, NULL);
    return goes_on(c, card, status, "run a kernel");
}

static bool gemm(Ctx *c, Card *card, const Gemm *product) {
    return enter(c, card) && cublas_multiply(c, &card->blas, card->target, card->stream, product);
}

const Driver cuda_driver = {
    .name = "cuda",
    .count = count,
    .open = open_card,
    .close = close_card,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .compile = compile,
    .discard = discard,
    .dispatch = dispatch,
    .gemm = gemm,
    .flush = flush,
    .finish = finish,
};
