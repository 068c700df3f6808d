/* buffer.h: counted blocks of array data: pooled memory, or part of a mapped file.
 * BUFFER_SLACK readable bytes follow every buffer, so that vector loops need no tails.
 * The background thread may make and free buffers of its own. Counts are the main thread's. */
#pragma once

#include "base/context.h"

enum { BUFFER_SLACK = 512 };

/* What has been read of a mapping since its pages were last given back: see pager.h. */
typedef struct {
    size_t start, end, latest; /* offsets */
    size_t bytes;              /* at most; 0 if the rest means nothing */
    struct Buffer *next;
} Touched;

typedef struct Buffer {
    long refs;
    char *data;  /* aligned to 64 bytes, unless it lies in a file or another buffer */
    size_t size; /* in use; may be raised up to `capacity` */
    size_t capacity;
    bool writable;
    bool is_blank;          /* was made for a device, and nothing has used it yet */
    struct Mirror *mirrors; /* see mirror.h */
    int awaited;            /* the commands in plan/queue.h that have yet to write it */
    /* What to give back: a heap block, a mapping, or a reference to another buffer. */
    enum { FROM_HEAP, FROM_PAGES, FROM_FILE, FROM_PARENT } origin;
    void *block;
    size_t block_size;
    Touched touched;
    struct Guard *guard; /* of a file that others can change: see map_guard.h */
    struct {
        uint64_t capture;
        struct Slot *slot;
    } noted; /* see plan/capture.h */
} Buffer;

/* Uninitialised. Refuses at once what cannot fit in memory beside the other live buffers. */
Buffer *buffer_new(Ctx *c, size_t size);

/* Whether the budget has room for so many more bytes: at all, and to stay there for long. */
bool buffer_would_fit(size_t size);
bool buffer_can_keep(size_t size);

/* Sets the size of a buffer from buffer_new that has one owner, keeping its contents. `data`
 * may move. Pages cost nothing until they are written, so a reader may grow one as data comes. */
bool buffer_resize(Ctx *c, Buffer *buffer, size_t size);

/* Maps the first `size` bytes of a file, read-only. The descriptor may be closed afterwards. */
Buffer *buffer_map(Ctx *c, int fd, size_t size);

/* A read-only window on `parent`, which it keeps alive. Any offset will do. */
Buffer *buffer_slice(Ctx *c, Buffer *parent, size_t offset, size_t size);

static inline Buffer *buffer_owner(const Buffer *buffer) {
    return buffer->origin == FROM_PARENT ? buffer->block : (Buffer *)buffer;
}

/* A slice as a value, which keeps nothing alive. */
static inline Buffer buffer_window(const Buffer *parent, size_t offset, size_t size) {
    return (Buffer){.data = parent->data + offset,
                    .size = size,
                    .capacity = size,
                    .origin = FROM_PARENT,
                    .block = buffer_owner(parent)};
}

static inline bool buffer_is_mapped(const Buffer *buffer) {
    return buffer_owner(buffer)->origin == FROM_FILE;
}

/* If so, its contents are not there yet. */
static inline bool buffer_is_awaited(const Buffer *buffer) { return buffer_owner(buffer)->awaited; }

static inline Buffer *buffer_retain(Buffer *buffer) {
    buffer->refs++;
    return buffer;
}
void buffer_release(Buffer *buffer);

/* The memory that buffers take, leaving out mapped files and the pool. */
size_t buffer_live_bytes(void);

/* Returns the pooled memory to the system. Not while there is a background thread. */
void buffer_drain_pool(void);
