#include "device/metal/batches.h"

enum { MOST_COMMANDS = 32, MOST_BYTES = 1 << 26 };

static bool is_sound(Ctx *c, const Batches *b) {
    return !b->fault.kind || refuse(c, b->fault.kind, "%s", b->fault.message);
}

static void note_fault(Batches *b, Id error) {
    Ctx c = {0};
    bool is_memory = error && SEND(int64_t, error, "code") == METAL_ERROR_OUT_OF_MEMORY;
    refuse(&c, is_memory ? ERR_MEMORY : ERR_DEVICE, "%sMetal cannot finish its work: %s",
           is_memory ? "out of memory: " : "", metal_reason(error));
    if (!b->fault.kind) b->fault = c.error;
}

/* Gives whether the oldest running batch has ended. */
static bool retire(Batches *b, bool waits) {
    Id batch = b->running[(b->finished + 1) % MOST_BATCHES_RUNNING];
    if (waits) SEND(void, batch, "waitUntilCompleted");
    uint64_t status = SEND(uint64_t, batch, "status");
    if (!waits && status < METAL_STATUS_COMPLETED) return false;
    if (status != METAL_STATUS_COMPLETED) note_fault(b, SEND(Id, batch, "error"));
    object_release(batch);
    b->finished++;
    return true;
}

static void end_encoder(Batches *b) {
    if (b->encoder) SEND(void, b->encoder, "endEncoding");
    object_release(b->encoder);
    b->encoder = NULL;
}

static Id retained(Id object) { return object ? SEND(Id, object, "retain") : NULL; }

/* A compute encoder runs its kernels one after another, and Metal orders encoders and batches that
 * use the same tracked buffer. */
Id batches_begin_command(Ctx *c, Batches *b, bool is_copy) {
    if (!is_sound(c, b)) return NULL;
    if (b->is_copying != is_copy) end_encoder(b);
    b->is_copying = is_copy;
    if (!b->open) b->open = retained(SEND(Id, b->queue, "commandBuffer"));
    if (b->open && !b->encoder)
        b->encoder =
            retained(SEND(Id, b->open, is_copy ? "blitCommandEncoder" : "computeCommandEncoder"));
    return b->encoder ? b->encoder : fail(c, ERR_DEVICE, "Metal takes no more commands");
}

bool batches_end_command(Ctx *c, Batches *b, size_t bytes) {
    b->commands++, b->bytes += bytes;
    return (b->commands < MOST_COMMANDS && b->bytes < MOST_BYTES) || batches_commit(c, b);
}

bool batches_commit(Ctx *c, Batches *b) {
    if (b->open) {
        end_encoder(b);
        SEND(void, b->open, "commit");
        if (!batches_have_finished(b, b->committed) &&
            b->committed - b->finished == MOST_BATCHES_RUNNING)
            retire(b, true);
        b->running[++b->committed % MOST_BATCHES_RUNNING] = b->open;
        b->open = NULL, b->commands = 0, b->bytes = 0;
    }
    return is_sound(c, b);
}

bool batches_have_finished(Batches *b, uint64_t number) {
    while (b->finished < number)
        if (b->finished == b->committed || !retire(b, false)) return false;
    return true;
}

bool batches_wait(Ctx *c, Batches *b, uint64_t number) {
    if (number > b->committed) batches_commit(c, b);
    while (b->finished < number && b->finished < b->committed) retire(b, true);
    return is_sound(c, b);
}
