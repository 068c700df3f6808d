/* buckets.h: sorts one long line of keys on all the threads.
 * A sample gives pivots. Each chunk of the line is split at all of them while it is in cache, and
 * then each bucket is collected from the chunks and sorted. Nothing depends on the thread count. */
#pragma once

#include "device/cpu/keys.h"

typedef struct LongSort LongSort;
struct LongSort {
    int64_t n;
    const OrderLoops *loops;
    Wanted wanted;
    int64_t together; /* keys that differ only in these low bits stay in one bucket */
    /* Writes some keys of the line. `stage` has 8 bytes for each. */
    void (*read)(LongSort *sort, void *keys, int64_t first, int count, char *stage);
    /* Takes a bucket, in which the wanted ranks are in place. Its least key has the rank `first`.
     */
    void (*take)(LongSort *sort, void *keys, int64_t first, int64_t count);
    char *home;       /* unless NULL, room for all the keys: a bucket is collected at its ranks */
    bool only_wanted; /* buckets without a wanted rank are not taken */
};

bool sort_in_buckets(Ctx *c, LongSort *sort);
