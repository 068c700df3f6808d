#include "device/gpu/gpu.h"

#include <stdio.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "device/gpu/memory.h"
#include "device/gpu/pipelines.h"

void dispatch_begin(Dispatch *d, Ctx *c, Gpu *gpu) {
    d->c = c;
    d->gpu = gpu;
    d->bindings.memory_count = d->bindings.word_count = 0;
}

static int64_t attach_array(Dispatch *d, const Array *array, bool written) {
    Bindings *b = &d->bindings;
    int64_t offset = 0;
    if (b->memory_count == MAX_BINDINGS) refuse(d->c, ERR_LIMIT, "a kernel needs too many arrays");
    if (!failed(d->c))
        b->memories[b->memory_count++] = memory_of(d->c, d->gpu, array, written, &offset);
    return offset;
}

int64_t dispatch_read(Dispatch *d, const Array *array) { return attach_array(d, array, false); }
int64_t dispatch_write(Dispatch *d, const Array *array) { return attach_array(d, array, true); }

void dispatch_buffer(Dispatch *d, Buffer *buffer, bool written) {
    if (buffer)
        attach_array(d, &(Array){buffer, DT_U8, {{1, {(int64_t)buffer->size}}, {1}, 0}}, written);
}

void dispatch_word(Dispatch *d, int64_t word) {
    Bindings *b = &d->bindings;
    if (b->word_count == MAX_WORDS)
        refuse(d->c, ERR_LIMIT, "a kernel has too many arrays and axes for the device '%s'",
               d->gpu->name);
    else
        b->words[b->word_count++] = word;
}

bool dispatch_run(Dispatch *d, const char *source, int64_t groups) {
    Ctx *c = d->c;
    Gpu *gpu = d->gpu;
    if (!d->bindings.word_count) dispatch_word(d, 0);
    Pipeline *pipeline = failed(c) ? NULL : pipeline_for(c, gpu, source, d->bindings.word_count);
    bool ok =
        pipeline && gpu->driver->dispatch(c, gpu->card, pipeline, &d->bindings, (uint32_t)groups);
    gpu->dispatches += ok;
    memory_trim(gpu);
    return ok;
}

bool gpu_pause(Ctx *c, Gpu *gpu) { return gpu->driver->flush(c, gpu->card) && keep_going(c); }

/* Nothing has to be sent for what a kernel is about to fill. */
static Buffer *allocate(Ctx *c, size_t size) {
    Buffer *buffer = buffer_new(c, size);
    if (buffer) buffer->is_blank = true;
    return buffer;
}

static bool run(Ctx *c, const Command *command) {
    static bool (*const families[])(Ctx *, Gpu *, const Command *) = {
        [COMMAND_LAUNCH] = fused_launch, [COMMAND_SCAN] = gpu_scan,
        [COMMAND_GATHER] = gpu_select,   [COMMAND_CHECK] = gpu_select,
        [COMMAND_SCATTER] = gpu_select,  [COMMAND_COMPRESS] = gpu_compress,
        [COMMAND_MATMUL] = gpu_matmul,   [COMMAND_ROUTINE] = gpu_routine};
    return keep_going(c) && families[command->kind](c, gpu_of(command->device), command);
}

static bool settle(Ctx *c, const Device *device, bool waits) {
    const Gpu *gpu = gpu_of(device);
    return (waits ? gpu->driver->finish : gpu->driver->flush)(c, gpu->card);
}

static void close_gpu(const Device *device) {
    Gpu *gpu = gpu_of(device);
    memory_drain(gpu);
    pipelines_free(gpu);
    gpu->driver->close(gpu->card);
    mem_free(gpu);
}

bool gpu_describe(Ctx *c, Text *line, const Gpu *gpu) {
    const CardInfo *info = &gpu->info;
    return text_printf(c, line, "%s, %s, %d unit%s, %s%s", info->name,
                       size_text((double)info->memory).text, info->units,
                       info->units == 1 ? "" : "s", info->has_f64 ? "f64" : "no f64",
                       info->is_gpu ? "" : ", not a GPU");
}

Gpu *gpu_open(Ctx *c, const Driver *driver, int index) {
    Gpu *gpu = mem_zeroed(c, 1, sizeof *gpu);
    if (gpu) gpu->card = driver->open(c, index, &gpu->info);
    if (!gpu || !gpu->card) {
        mem_free(gpu);
        return NULL;
    }
    snprintf(gpu->name, sizeof gpu->name, index ? "%s:%d" : "%s", driver->name, index);
    uint32_t missing = 1U << DT_C64 | 1U << DT_C128 | (gpu->info.has_f64 ? 0 : 1U << DT_F64);
    gpu->device = (Device){.site = {gpu->name},
                           .dtypes = ALL_DTYPES & ~missing,
                           .most_operands = MAX_BINDINGS - 2,
                           .memory = gpu->info.is_gpu ? gpu->info.memory : 0,
                           .allocate = allocate,
                           .lacks = fused_lacks,
                           .has_routine = gpu_has_routine,
                           .compile = fused_compile,
                           .discard = fused_discard,
                           .run = run,
                           .settle = settle,
                           .close = close_gpu};
    gpu->driver = driver;
    gpu->narrow_limit = INT32_MAX;
    gpu->copies = (Ring){&gpu->copies, &gpu->copies};
    return gpu;
}
