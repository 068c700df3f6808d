/* input.h: bytes taken in order from a mapped file, a pipe or a decompressor.
 * A pipe is asked only for the bytes that are needed, so what has arrived can be used before the
 * rest is sent. Errors leave naming the file to the caller. */
#pragma once

#include "io/bytes.h"
#include "tensor/buffer.h"

/* Where more bytes come from. It heads a block from mem_alloc. */
typedef struct ByteSource {
    /* Waits for at least one byte; `*got` is 0 at the end. */
    bool (*read)(Ctx *c, struct ByteSource *self, char *into, size_t room, size_t *got);
    bool (*ready)(struct ByteSource *self); /* whether `read` would not wait; NULL if unknown */
    void (*close)(struct ByteSource *self);
} ByteSource;

typedef struct {
    Buffer *held; /* unless NULL, its bytes from `at` on come next */
    size_t at;
    uint64_t skipped;   /* in all, by input_skip */
    ByteSource *source; /* NULL once it has ended. Until then `held` has no other owner */
} Input;

/* "-" is standard input. */
bool input_open(Ctx *c, Input *in, const char *path);
void input_close(Input *in);

/* Looks at the next `size` bytes, or all that are left, until the next call. */
bool input_peek(Ctx *c, Input *in, size_t size, Bytes *next);
void input_skip(Input *in, size_t size); /* bytes that have been peeked at */

/* Copies out at least one byte, unless it is at the end. */
bool input_read(Ctx *c, Input *in, char *into, size_t room, size_t *got);

/* Whether something, if only the end, can be peeked at without waiting. */
bool input_ready(const Input *in);

/* The next `size` bytes, in a temporary file if they outgrow the budget. If there are fewer, the
 * error says that `what` is cut short. */
Buffer *input_take(Ctx *c, Input *in, size_t size, const char *what);
Buffer *input_take_rest(Ctx *c, Input *in);

/* Always false. */
bool refuse_cut_short(Ctx *c, const char *what, uint64_t needed, uint64_t present);

static inline Bytes buffer_bytes(const Buffer *buffer) {
    return bytes_at(buffer->data, buffer->size);
}
