/* commands.c: queues, command buffers and encoders.
 * Work is done as late as Metal may do it, at a wait, so that a missing wait gives a wrong result.
 * Under "eager" it is done as early, at the commit. */
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

enum { MOST_UNFINISHED = 64, MOST_WORK = 64, MOST_BYTES = 4096 };
enum { OPEN = 0, COMMITTED = 2, COMPLETED = 4, FAILED = 5 };
enum { TIMEOUT = 2, OUT_OF_MEMORY = 8 };

typedef struct {
    uint64_t width, height, depth;
} Size;

/* A kernel; or with no pipeline, a copy from slot 0 to slot 1. It has a count of each object. */
typedef struct {
    Pipeline *pipeline;
    Buffer *slots[SLOTS];
    unsigned groups, threads;
    size_t length;
} Work;

typedef struct Batch {
    Object object;
    struct Queue *queue;
    struct Batch *next;
    uint64_t status;
    int64_t error;
    bool is_encoding, was_checked;
    Work *work;
    int count;
} Batch;

typedef struct Queue {
    Object object;
    Batch *first, *last; /* those that are committed and not finished, with a count of each */
    int unfinished;
} Queue;

typedef struct {
    Object object;
    Batch *batch; /* NULL once it has ended */
    Work state;
} Encoder;

static void let_go(Work *work) {
    release(work->pipeline);
    for (int i = 0; i < SLOTS; i++) release(work->slots[i]);
    *work = (Work){0};
}

/* Encoders */

static Work *state_of(Encoder *encoder) {
    REQUIRE(encoder->batch, "the encoder has ended");
    return &encoder->state;
}

/* Takes the buffer. */
static uintptr_t bind(Encoder *encoder, uint64_t slot, Buffer *buffer) {
    REQUIRE(slot < SLOTS, "there is no slot %d", (int)slot);
    release(state_of(encoder)->slots[slot]);
    encoder->state.slots[slot] = buffer;
    return 0;
}

/* Metal would keep the state, but tns means to set all of it each time. */
static uintptr_t add_work(Encoder *encoder) {
    Batch *batch = encoder->batch;
    REQUIRE(batch->count < MOST_WORK, "so long a command buffer tempts the watchdog");
    batch->work[batch->count++] = encoder->state;
    encoder->state = (Work){0};
    return 0;
}

METHOD(set_pipeline, Encoder) {
    release(state_of(self)->pipeline);
    self->state.pipeline = retain(OBJECT_ARG(pipeline_class));
    return 0;
}

static Buffer *take_buffer_and_offset(va_list *args) {
    Buffer *buffer = retain(OBJECT_ARG(buffer_class));
    REQUIRE(ARG(uint64_t) == 0, "offsets have rules of alignment, so none is known");
    return buffer;
}

METHOD(set_buffer, Encoder) {
    Buffer *buffer = take_buffer_and_offset(args);
    return bind(self, ARG(uint64_t), buffer);
}

METHOD(set_bytes, Encoder) {
    const void *bytes = ARG(const void *);
    uint64_t length = ARG(uint64_t);
    REQUIRE(length && length <= MOST_BYTES, "it takes from 1 to %d bytes", MOST_BYTES);
    Buffer *buffer = buffer_of_length(length);
    memcpy(buffer->bytes, bytes, length);
    return bind(self, ARG(uint64_t), buffer);
}

static unsigned take_line(va_list *args, uint64_t longest) {
    Size size = ARG(Size);
    REQUIRE(size.width && size.width <= longest, "a width is not from 1 to %lu", longest);
    REQUIRE(size.height == 1 && size.depth == 1, "only lines are known");
    return (unsigned)size.width;
}

METHOD(dispatch, Encoder) {
    Work *work = state_of(self);
    REQUIRE(work->pipeline, "no pipeline is set");
    work->groups = take_line(args, UINT32_MAX);
    work->threads = take_line(args, work->pipeline->most_threads);
    const Shader *shader = &work->pipeline->shader;
    for (int i = 0; i < SLOTS; i++) {
        REQUIRE(work->slots[i] || !(shader->slots_read >> i & 1), "slot %d is not set", i);
        REQUIRE(!(shader->slots_written >> i & 1) || work->slots[i]->pages,
                "slot %d may be written, and holds the host's read-only pages", i);
    }
    return add_work(self);
}

METHOD(copy, Encoder) {
    Work *work = state_of(self);
    for (int i = 0; i < 2; i++) work->slots[i] = take_buffer_and_offset(args);
    work->length = ARG(uint64_t);
    REQUIRE(work->length && work->length % 4 == 0, "the size must be a multiple of 4");
    REQUIRE(work->length <= work->slots[0]->length && work->length <= work->slots[1]->length,
            "the size exceeds a buffer");
    return add_work(self);
}

METHOD(end_encoding, Encoder) {
    let_go(state_of(self));
    self->batch->is_encoding = false;
    release(self->batch);
    self->batch = NULL;
    return 0;
}

static void dispose_encoder(void *self) {
    REQUIRE(!((Encoder *)self)->batch, "an encoder is released without endEncoding");
}

static const Class compute_class = {"MTLComputeCommandEncoder", sizeof(Encoder),
                                    (const Method[]){
                                        {"setComputePipelineState:", set_pipeline},
                                        {"setBuffer:offset:atIndex:", set_buffer},
                                        {"setBytes:length:atIndex:", set_bytes},
                                        {"dispatchThreadgroups:threadsPerThreadgroup:", dispatch},
                                        {"endEncoding", end_encoding},
                                        {0},
                                    },
                                    dispose_encoder};

static const Class blit_class = {
    "MTLBlitCommandEncoder", sizeof(Encoder),
    (const Method[]){
        {"copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", copy},
        {"endEncoding", end_encoding},
        {0},
    },
    dispose_encoder};

/* Command buffers */

static void perform(const Work *work) {
    void *slots[SLOTS];
    for (int i = 0; i < SLOTS; i++) slots[i] = work->slots[i] ? work->slots[i]->bytes : NULL;
    if (work->pipeline)
        shader_run(&work->pipeline->shader, slots, work->groups, work->threads);
    else
        memcpy(slots[1], slots[0], work->length);
}

/* A failure spares the batches after it, as Metal's does. */
static void finish_first(Queue *queue) {
    static long timeouts, shortages;
    Batch *batch = queue->first;
    if (strikes("timeout", &timeouts)) batch->error = TIMEOUT;
    if (strikes("shortage", &shortages)) batch->error = OUT_OF_MEMORY;
    for (int i = 0; i < batch->count; i++) {
        if (!batch->error) perform(&batch->work[i]);
        let_go(&batch->work[i]);
    }
    batch->status = batch->error ? FAILED : COMPLETED;
    queue->first = batch->next;
    queue->unfinished--;
    release(batch);
}

static void require_between_encoders(const Batch *batch) {
    REQUIRE(batch->status == OPEN, "the command buffer has been committed");
    REQUIRE(!batch->is_encoding, "endEncoding is missing");
}

static uintptr_t begin_encoder(Batch *batch, const Class *class) {
    require_between_encoders(batch);
    Encoder *encoder = make(class);
    encoder->batch = retain(batch);
    batch->is_encoding = true;
    return autorelease(encoder);
}

METHOD(compute_encoder, Batch) { return begin_encoder(self, &compute_class); }
METHOD(blit_encoder, Batch) { return begin_encoder(self, &blit_class); }

METHOD(commit, Batch) {
    require_between_encoders(self);
    Queue *queue = self->queue;
    queue->last = *(queue->first ? &queue->last->next : &queue->first) = retain(self);
    self->status = COMMITTED;
    if (asked("eager")) finish_first(queue);
    return 0;
}

METHOD(wait_for_it, Batch) {
    REQUIRE(self->status != OPEN, "it would wait for ever: there was no commit");
    while (self->status == COMMITTED) finish_first(self->queue);
    return 0;
}

METHOD(status, Batch) {
    self->was_checked = self->status >= COMPLETED;
    return self->status;
}

METHOD(error, Batch) {
    const char *why = self->error == TIMEOUT ? "the GPU timed out" : "memory is insufficient";
    return self->error ? (uintptr_t)pooled_error(self->error, why) : 0;
}

static void dispose_batch(void *self) {
    Batch *batch = self;
    REQUIRE(batch->was_checked, "a command buffer's last status is never read");
    free(batch->work);
    release(batch->queue);
}

static const Class batch_class = {"MTLCommandBuffer", sizeof(Batch),
                                  (const Method[]){
                                      {"computeCommandEncoder", compute_encoder},
                                      {"blitCommandEncoder", blit_encoder},
                                      {"commit", commit},
                                      {"waitUntilCompleted", wait_for_it},
                                      {"status", status},
                                      {"error", error},
                                      {0},
                                  },
                                  dispose_batch};

METHOD(command_buffer, Queue) {
    static long made;
    if (strikes("no-commands", &made)) return 0;
    REQUIRE(self->unfinished++ < MOST_UNFINISHED, "it would block: the queue is full");
    Batch *batch = make(&batch_class);
    batch->queue = retain(self);
    batch->work = obtained(malloc(MOST_WORK * sizeof *batch->work));
    return autorelease(batch);
}

const Class queue_class = {"MTLCommandQueue", sizeof(Queue),
                           (const Method[]){{"commandBuffer", command_buffer}, {0}}, NULL};
