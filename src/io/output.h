/* output.h: buffered bytes on their way to a file or a compressor. Large writes go straight
 * through. Errors leave naming the file to the caller. */
#pragma once

#include "io/bytes.h"
#include "io/target.h"

enum { OUTPUT_ROOM = 1 << 17 };

typedef struct Output {
    bool (*drain)(Ctx *c, struct Output *self, const char *bytes, size_t size);
    Target *target; /* NULL unless the bytes go to it as they are */
    uint64_t drained;
    size_t used;
    char waiting[OUTPUT_ROOM];
} Output;

/* Flush it, then give it to mem_free. */
Output *output_to_target(Ctx *c, Target *target);
Output *output_to_nowhere(Ctx *c);

bool output_write(Ctx *c, Output *out, const void *bytes, size_t size);
bool output_flush(Ctx *c, Output *out);

static inline bool output_bytes(Ctx *c, Output *out, Bytes b) {
    return output_write(c, out, b.at, bytes_size(b));
}

static inline bool output_char(Ctx *c, Output *out, char byte) {
    if (out->used == OUTPUT_ROOM && !output_flush(c, out)) return false;
    out->waiting[out->used++] = byte;
    return true;
}

static inline uint64_t output_position(const Output *out) { return out->drained + out->used; }

/* Says that `size` more bytes will follow. */
bool output_reserve(Ctx *c, Output *out, uint64_t size);

/* Overwrites part of one earlier write, where that can be done. */
static inline bool output_can_patch(const Output *out) {
    return out->target && out->target->replaces;
}
bool output_patch(Ctx *c, Output *out, uint64_t position, Bytes patch);

/* Goes past bytes that others have written, where it could patch them. */
bool output_skip(Ctx *c, Output *out, uint64_t size);
