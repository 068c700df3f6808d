/* opencl.c: the driver for OpenCL 1.2. Its cards are those of every platform, real ones first. */
#include <dlfcn.h>
#include <stdio.h>

#include "base/library.h"
#include "base/memory.h"
#include "device/gpu/driver.h"
#include "device/opencl/api.h"

enum {
    MOST_CARDS = 64,
    MOST_WORDS_BY_VALUE = 96, /* as in the dialect */
    MOST_QUEUED = 1024,       /* kernels: each holds some memory until it has run */
};

struct Card {
    ClDevice device;
    ClContext context;
    ClQueue queue;
    const char *options;
    int queued;
    int32_t fault; /* of a wait: what was queued is lost, so nothing later can be trusted */
};

static OpenCl cl;
static ClDevice cards[MOST_CARDS];
static int card_count;

static bool succeeds(Ctx *c, int32_t status, const char *doing) {
    bool is_memory =
        status == OPENCL_MEM_OBJECT_ALLOCATION_FAILURE || status == OPENCL_OUT_OF_HOST_MEMORY;
    const char *cause = is_memory ? "out of memory"
                        : status == OPENCL_OUT_OF_RESOURCES
                            ? "out of resources, or the device was lost"
                            : "it was refused";
    return status == 0 || refuse(c, is_memory ? ERR_MEMORY : ERR_DEVICE,
                                 "OpenCL cannot %s: %s (error %d)", doing, cause, status);
}

static bool load(Ctx *c) {
#define CL_NAME(Result, name, ...) "cl" #name,
    static const char *const names[] = {EACH_CL_FUNCTION(CL_NAME) NULL};
    static const char *const paths[] = {
#ifdef __APPLE__
        "/System/Library/Frameworks/OpenCL.framework/OpenCL",
#else
        "libOpenCL.so.1",
#endif
        NULL};
    /* Tools such as oclgrind preload an OpenCL of their own, which is then part of the program. */
    static const char *const program[] = {"", NULL};
    return library_load(c, dlsym(RTLD_DEFAULT, names[0]) ? program : paths, names, &cl) != NULL;
}

static int count(Ctx *c) {
    static const uint64_t kinds[] = {OPENCL_DEVICE_TYPE_GPU, OPENCL_DEVICE_TYPE_ACCELERATOR,
                                     OPENCL_DEVICE_TYPE_CPU};
    if (card_count || !load(c)) return card_count;
    ClPlatform platforms[MOST_CARDS];
    uint32_t platform_count = 0;
    if (cl.GetPlatformIDs(MOST_CARDS, platforms, &platform_count) != 0) platform_count = 0;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        for (uint32_t i = 0; i < platform_count && i < MOST_CARDS; i++) {
            ClDevice found[MOST_CARDS];
            uint32_t n = 0;
            if (cl.GetDeviceIDs(platforms[i], kinds[kind], MOST_CARDS, found, &n) != 0) continue;
            for (uint32_t j = 0; j < n && j < MOST_CARDS && card_count < MOST_CARDS; j++) {
                int at = 0; /* a simulator is of every kind */
                while (at < card_count && cards[at] != found[j]) at++;
                if (at == card_count) cards[card_count++] = found[j];
            }
        }
    }
    if (!card_count) refuse(c, ERR_DEVICE, "OpenCL has no devices: no card's driver is installed");
    return card_count;
}

/* Every integer that a device tells of fits, and the machines are little-endian. */
static uint64_t ask_number(ClDevice device, uint32_t what) {
    uint64_t number = 0;
    return cl.GetDeviceInfo(device, what, sizeof number, &number, NULL) == 0 ? number : 0;
}

typedef struct {
    char text[1024];
} Answer;

static Answer ask_text(ClDevice device, uint32_t what) {
    Answer answer = {""};
    cl.GetDeviceInfo(device, what, sizeof answer.text - 1, answer.text, NULL);
    return answer;
}

static void close_card(Card *card) {
    if (card->queue) cl.Finish(card->queue), cl.ReleaseCommandQueue(card->queue);
    if (card->context) cl.ReleaseContext(card->context);
    mem_free(card);
}

static Card *open_card(Ctx *c, int index, CardInfo *info) {
    ClDevice device = cards[index];
    *info = (CardInfo){.is_gpu = !(ask_number(device, OPENCL_DEVICE_TYPE) & OPENCL_DEVICE_TYPE_CPU),
                       .has_f64 = ask_number(device, OPENCL_DEVICE_DOUBLE_FP_CONFIG) != 0,
                       .units = (int)ask_number(device, OPENCL_DEVICE_MAX_COMPUTE_UNITS),
                       .memory = ask_number(device, OPENCL_DEVICE_GLOBAL_MEM_SIZE),
                       .largest_buffer = ask_number(device, OPENCL_DEVICE_MAX_MEM_ALLOC_SIZE)};
    snprintf(info->name, sizeof info->name, "%.127s", ask_text(device, OPENCL_DEVICE_NAME).text);
    snprintf(info->compiler, sizeof info->compiler, "%.160s, driver %.80s",
             ask_text(device, OPENCL_DEVICE_VERSION).text,
             ask_text(device, OPENCL_DRIVER_VERSION).text);
    if (ask_number(device, OPENCL_DEVICE_MAX_WORK_GROUP_SIZE) < GROUP_SIZE)
        return fail(c, ERR_DEVICE, "it cannot run groups of %d threads", GROUP_SIZE);

    Card *card = mem_alloc(c, sizeof *card);
    if (!card) return NULL;
    bool divides_exactly = ask_number(device, OPENCL_DEVICE_SINGLE_FP_CONFIG) &
                           OPENCL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    *card = (Card){device,
                   .options = divides_exactly ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w"};
    int32_t status;
    card->context = cl.CreateContext(NULL, 1, &device, NULL, NULL, &status);
    if (card->context) card->queue = cl.CreateCommandQueue(card->context, device, 0, &status);
    if (succeeds(c, status, "open it")) return card;
    close_card(card);
    return NULL;
}

static Memory *allocate(Ctx *c, Card *card, size_t size) {
    int32_t status;
    ClMemory memory = cl.CreateBuffer(card->context, OPENCL_MEM_READ_WRITE, size, NULL, &status);
    return succeeds(c, status, "make a buffer") ? (Memory *)memory : NULL;
}

static void release(Card *card, Memory *memory) {
    (void)card;
    cl.ReleaseMemObject((ClMemory)memory);
}

static bool upload(Ctx *c, Card *card, Memory *to, const void *from, size_t size) {
    return succeeds(
        c, cl.EnqueueWriteBuffer(card->queue, (ClMemory)to, true, 0, size, from, 0, NULL, NULL),
        "send an array");
}

static bool download(Ctx *c, Card *card, void *to, Memory *from, size_t size) {
    card->queued = 0;
    if (!card->fault)
        card->fault =
            cl.EnqueueReadBuffer(card->queue, (ClMemory)from, true, 0, size, to, 0, NULL, NULL);
    return succeeds(c, card->fault, "fetch an array");
}

static bool flush(Ctx *c, Card *card) {
    return succeeds(c, cl.Flush(card->queue), "start its work");
}

static bool finish(Ctx *c, Card *card) {
    card->queued = 0;
    if (!card->fault) card->fault = cl.Finish(card->queue);
    return succeeds(c, card->fault, "finish its work");
}

/* NULL, with the reason in *status, if the program does not build. */
static ClKernel build(const Card *card, ClProgram program, int32_t *status) {
    *status = cl.BuildProgram(program, 1, &card->device, card->options, NULL, NULL);
    return *status ? NULL : cl.CreateKernel(program, "run", status);
}

static ClKernel load_binary(const Card *card, const Text *binary) {
    int32_t status;
    const unsigned char *bytes = (unsigned char *)binary->bytes;
    ClProgram program = cl.CreateProgramWithBinary(card->context, 1, &card->device, &binary->length,
                                                   &bytes, NULL, &status);
    if (!program) return NULL;
    ClKernel kernel = build(card, program, &status);
    cl.ReleaseProgram(program);
    return kernel;
}

/* It is only for the cache, so a failure leaves `binary` empty. */
static void save_binary(ClProgram program, Text *binary) {
    size_t size = 0;
    cl.GetProgramInfo(program, OPENCL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    char *bytes = size ? mem_zeroed(&(Ctx){0}, size, 1) : NULL;
    if (bytes &&
        !cl.GetProgramInfo(program, OPENCL_PROGRAM_BINARIES, sizeof bytes, (void *)&bytes, NULL))
        text_add(&(Ctx){0}, binary, bytes, size);
    mem_free(bytes);
}

static void refuse_source(Ctx *c, const Card *card, ClProgram program, int32_t status) {
    size_t size = 0;
    cl.GetProgramBuildInfo(program, card->device, OPENCL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = size ? mem_zeroed(&(Ctx){0}, size + 1, 1) : NULL;
    if (log)
        cl.GetProgramBuildInfo(program, card->device, OPENCL_PROGRAM_BUILD_LOG, size, log, NULL);
    refuse(c, ERR_DEVICE, "OpenCL cannot compile a kernel (error %d): %s", status, log ? log : "");
    mem_free(log);
}

static Pipeline *compile(Ctx *c, Card *card, const char *source, Text *binary) {
    ClKernel kernel = binary->length ? load_binary(card, binary) : NULL;
    if (kernel) return (Pipeline *)kernel;
    binary->length = 0;
    int32_t status;
    ClProgram program = cl.CreateProgramWithSource(card->context, 1, &source, NULL, &status);
    if (!succeeds(c, status, "take a kernel")) return NULL;
    kernel = build(card, program, &status);
    if (kernel)
        save_binary(program, binary);
    else
        refuse_source(c, card, program, status);
    cl.ReleaseProgram(program);
    return (Pipeline *)kernel;
}

static void discard(Card *card, Pipeline *pipeline) {
    (void)card;
    cl.ReleaseKernel((ClKernel)pipeline);
}

static int32_t set_words(const Card *card, ClKernel kernel, const Bindings *b, ClMemory *holder) {
    size_t size = (size_t)b->word_count * sizeof *b->words;
    uint32_t slot = (uint32_t)b->memory_count;
    if (b->word_count <= MOST_WORDS_BY_VALUE) return cl.SetKernelArg(kernel, slot, size, b->words);
    int32_t status;
    *holder = cl.CreateBuffer(card->context, OPENCL_MEM_READ_ONLY | OPENCL_MEM_COPY_HOST_PTR, size,
                              (void *)b->words, &status);
    return status ? status : cl.SetKernelArg(kernel, slot, sizeof(ClMemory), (const void *)holder);
}

static bool dispatch(Ctx *c, Card *card, Pipeline *pipeline, const Bindings *b, uint32_t groups) {
    ClKernel kernel = (ClKernel)pipeline;
    ClMemory holder = NULL;
    size_t group = GROUP_SIZE, threads = group * groups;
    int32_t status = set_words(card, kernel, b, &holder);
    for (int i = 0; !status && i < b->memory_count; i++)
        status =
            cl.SetKernelArg(kernel, (uint32_t)i, sizeof(ClMemory), (const void *)&b->memories[i]);
    if (!status)
        status =
            cl.EnqueueNDRangeKernel(card->queue, kernel, 1, NULL, &threads, &group, 0, NULL, NULL);
    if (holder) cl.ReleaseMemObject(holder);
    return succeeds(c, status, "run a kernel") && (++card->queued < MOST_QUEUED || finish(c, card));
}

const Driver opencl_driver = {
    .name = "opencl",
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
    .flush = flush,
    .finish = finish,
};
