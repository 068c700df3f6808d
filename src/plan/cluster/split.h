/* split.h: arrays whose elements lie with the peers, each of which has one run of them, its shard.
 * To the graph such an array is a feed, so the leader can always read it through. */
#pragma once

#include "base/text.h"
#include "plan/cluster/summons.h"
#include "plan/cut.h"

typedef struct {
    Feed feed;
    uint64_t id;
    bool owns_shards;  /* they go when it does */
    const char *maker; /* for the leader's messages: the operation that gave it */
    size_t starts[];   /* in bytes: of each peer's shard, and then the end */
} Split;

/* The leader numbers the arrays. */
uint64_t split_new_id(void);

/* The caller fills in `starts` and feed.size, and lets go with feed_release. */
Split *split_new(Ctx *c, uint64_t id, bool owns_shards);

extern const FeedSource split_source;

/* NULL unless `t` is a split array. */
static inline const Split *split_of(const Tensor *t) {
    return t->kind == NODE_FEED && t->feed && t->feed->source == &split_source
               ? (const Split *)t->feed
               : NULL;
}

/* Retains this peer's shard of an array, which may be empty and NULL. */
bool shard_keep(Ctx *c, uint64_t id, Buffer *elements, size_t start, size_t end);

/* The others learn with the next stage which arrays have gone. The leader adds a list of their
 * numbers to its message, and each peer then drops its shards of those. */
bool shards_list_dead(Ctx *c, Text *message);
void shard_drop(uint64_t id);
void shards_drop_all(void);

/* The leader reads some bytes, and the other peers answer its call. */
bool split_fetch(Ctx *c, const Split *split, size_t start, size_t size, char *into);
bool split_answer(Ctx *c, const Summons *summons);

/* For every peer at once: gives each tap its window, from whoever has those elements. Release the
 * windows afterwards, in any case. `arrays` are all the split ones that any peer may tap. */
bool split_open_windows(Ctx *c, Tensor *const *arrays, Tap *taps, size_t count);
