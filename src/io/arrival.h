/* arrival.h: an array that is left in its pipe or its compressor until it is used, as a feed. */
#pragma once

#include "base/text.h"
#include "io/input.h"
#include "tensor/feed.h"

typedef struct Arrival Arrival;

/* A format that knows more puts this at the head of its own block. */
struct Arrival {
    Feed feed;
    Input input; /* at the next byte of the array, if it is open */
    char *label; /* how errors name it */
    bool (*check_end)(Ctx *c, Input *in);
    /* Unless NULL, opens the input at the array's start. Then it is open only while it is read. */
    bool (*open)(Ctx *c, const Arrival *self, Input *in);
    Buffer *archive; /* kept alive for `open`; may be NULL */
};

/* Copies `contents`, which heads `block_size` bytes and has all but `feed` and `label` set. Takes
 * its input and its archive. */
Feed *arrival_new(Ctx *c, Arrival *contents, size_t block_size, size_t size, const char *label);

/* Reads to the end of the array, keeping it if it may still be used, and gives back the input. */
bool arrival_finish(Ctx *c, Feed *feed, Input *in);
