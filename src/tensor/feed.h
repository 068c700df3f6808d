/* feed.h: the bytes of an array that have yet to arrive, and can be read only once, in order.
 * Their reader says whether they are to be kept. If not, they pass through a small window and a
 * pipe of any length needs neither memory nor disk. */
#pragma once

#include "tensor/spool.h"

typedef struct Feed Feed;

/* Where the bytes come from. Errors name it. */
typedef struct {
    /* Gives at least one byte. */
    bool (*read)(Ctx *c, Feed *self, char *into, size_t room, size_t *got);
    /* Checks what follows the last byte. */
    bool (*end)(Ctx *c, Feed *self);
    void (*close)(Feed *self);
    bool rewinds; /* it starts again when it finds that nothing has arrived */
} FeedSource;

/* It heads a block from mem_alloc. Start from (Feed){.refs = 1, .source, .size}. */
struct Feed {
    long refs;
    const FeedSource *source;
    size_t size;

    size_t arrived;
    bool keeping, ended;
    Spool kept;
    Buffer *window; /* the latest bytes, unless they are being kept */
};

/* Starts a reading. Bytes that an earlier one let go are gone, unless the source can rewind. */
bool feed_begin(Ctx *c, Feed *feed, bool keep);

/* Waits for bytes [start, end). `start` never moves back within a reading. */
Buffer *feed_window(Ctx *c, Feed *feed, size_t start, size_t end);

/* Takes in the rest, since only the end can prove that nothing is missing or corrupt. */
bool feed_finish(Ctx *c, Feed *feed);

/* All the bytes. */
Buffer *feed_take_all(Ctx *c, Feed *feed);

void feed_release(Feed *feed);
