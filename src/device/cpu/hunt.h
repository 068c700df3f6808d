/* hunt.h: finds the key of some rank in a line that can only be read through, again and again.
 * Each reading counts the keys in equal slices of a range, which then shrinks to one slice. Once
 * few enough keys are left, a reading lists them instead. */
#pragma once

#include "device/cpu/keys.h"

typedef struct Hunt {
    KeyRange range;      /* the hunt is over when that is one key */
    int64_t count, rank; /* the keys in it, and which of those is wanted */
    int64_t *slots;      /* 2 ** slot_bits of them */
    int slot_bits;
    /* Of the reading at hand. Hunts of a line that have one range share the first one's. */
    struct Hunt *leader;
    KeyRange seen;
    int64_t listed;
} Hunt;

static inline bool hunt_is_over(const Hunt *hunt) { return hunt->range.low == hunt->range.high; }

/* A reading, for the `count` hunts of one line: begin, show every stretch of it, and end. */
void hunts_begin(Hunt *hunts, int64_t count);
unsigned hunts_show(Hunt *hunts, int64_t count, const Lines *lines, Tile stretch); /* what it SAW */
void hunts_end(Hunt *hunts, int64_t count);

enum { HUNT_STRETCH = 1 << 11 }; /* keys, at most */
