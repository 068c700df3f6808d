#include "io/output.h"

#include <unistd.h>

#include "base/descriptor.h"
#include "base/memory.h"

static bool drain_to_target(Ctx *c, Output *self, const char *bytes, size_t size) {
    return descriptor_write(c, self->target->fd, bytes, size);
}

Output *output_to_target(Ctx *c, Target *target) {
    Output *out = mem_alloc(c, sizeof *out);
    if (!out) return NULL;
    out->drain = drain_to_target;
    out->target = target;
    out->drained = out->used = 0;
    return out;
}

static bool discard(Ctx *c, Output *self, const char *bytes, size_t size) {
    (void)c, (void)self, (void)bytes, (void)size;
    return true;
}

Output *output_to_nowhere(Ctx *c) {
    Output *out = output_to_target(c, NULL);
    if (out) out->drain = discard;
    return out;
}

static bool drain(Ctx *c, Output *out, const char *bytes, size_t size) {
    out->drained += size;
    return !size || out->drain(c, out, bytes, size);
}

bool output_flush(Ctx *c, Output *out) {
    size_t size = out->used;
    out->used = 0;
    return drain(c, out, out->waiting, size);
}

bool output_write(Ctx *c, Output *out, const void *bytes, size_t size) {
    if (size > OUTPUT_ROOM - out->used) {
        if (!output_flush(c, out)) return false;
        if (size >= OUTPUT_ROOM) return drain(c, out, bytes, size);
    }
    if (size) memcpy(out->waiting + out->used, bytes, size);
    out->used += size;
    return true;
}

bool output_reserve(Ctx *c, Output *out, uint64_t size) {
    return !out->target || target_reserve(c, out->target, output_position(out), size);
}

bool output_patch(Ctx *c, Output *out, uint64_t position, Bytes patch) {
    size_t size = bytes_size(patch);
    if (position < out->drained)
        return pwrite(out->target->fd, patch.at, size, (off_t)position) == (ssize_t)size ||
               refuse_errno(c);
    memcpy(out->waiting + (position - out->drained), patch.at, size);
    return true;
}

bool output_skip(Ctx *c, Output *out, uint64_t size) {
    if (!output_flush(c, out)) return false;
    out->drained += size;
    return lseek(out->target->fd, (off_t)out->drained, SEEK_SET) >= 0 || refuse_errno(c);
}
