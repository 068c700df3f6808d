/* summons.h: what the leader broadcasts to peers that are waiting for work. */
#pragma once

#include "plan/cluster/link.h"

typedef struct {
    enum {
        SUMMONS_STOP,
        SUMMONS_STAGE, /* `size` bytes follow: see stage.h */
        SUMMONS_FETCH, /* send the leader what you have of `size` bytes of an array: see split.h */
    } kind;
    uint64_t size;
    uint64_t array, start;
} Summons;

static inline bool summon_peers(Ctx *c, Summons summons) {
    return link_broadcast(c, &summons, sizeof summons);
}
