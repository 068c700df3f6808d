/* order_loops.h: the inner loops of sorting, for elements of one size. See tensor/order.h.
 * Keys are stored as i64 for elements of 8 bytes, and as i32 for the others. */
#pragma once

#include "device/cpu/loops.h"
#include "tensor/order.h"

enum { SAW_NAN = 1, SAW_MINUS_ZERO = 2 };

/* The ranks that have to reach their places; all do if `ranks` is NULL. They are in any order. */
typedef struct {
    const int64_t *ranks;
    int64_t count;
    int64_t first; /* the rank that the least of the keys at hand has */
} Wanted;

/* Whether any lies among the first `n`. With many, it is quicker to sort than to ask. */
static inline bool wants_any(Wanted wanted, int64_t n) {
    enum { MANY = 32 };
    if (!wanted.ranks || wanted.count > MANY) return true;
    bool any = false;
    for (int64_t i = 0; i < wanted.count; i++)
        any |= (uint64_t)(wanted.ranks[i] - wanted.first) < (uint64_t)n;
    return any;
}

typedef struct {
    int64_t low, high; /* both are included */
} KeyRange;

#define NO_KEYS ((KeyRange){INT64_MAX, INT64_MIN})

static inline KeyRange range_joined(KeyRange a, KeyRange b) {
    return (KeyRange){min_i64(a.low, b.low), max_i64(a.high, b.high)};
}

/* A tag is an i64 that is not negative: (key - low) >> shift, and below that a place. */
typedef struct {
    int64_t low;
    int shift, place_bits;
} Tagging;

typedef struct OrderLoops {
    int key_size;
    /* Gives what it SAW. Both work in place, too, where the sizes are equal. */
    unsigned (*encode)(void *keys, const void *elements, int64_t n, const Coding *coding);
    void (*decode)(void *elements, const void *keys, int64_t n, const Coding *coding);
    /* Copies the first `count` zeros of a line of floats, with their signs. */
    void (*copy_zeros)(void *zeros, int64_t count, const void *elements, int64_t stride);

    /* Each of so many lines of `n` keys. A long sort stops short if there is an interrupt. */
    void (*sort)(void *keys, int64_t lines, int64_t n, Wanted wanted);
    /* Moves the keys below `pivot` to the front, and gives their number. */
    int64_t (*split)(void *keys, int64_t n, int64_t pivot);
    KeyRange (*range)(const void *keys, int64_t n);
    /* Lists the places of the keys within a range, and gives their number. */
    int (*sift)(int32_t *places, const void *keys, int n, KeyRange range);
    /* The places in each line count from `first`. */
    void (*tag)(int64_t *tags, const void *keys, int64_t lines, int64_t n, int64_t first,
                Tagging tagging);
    void (*untag)(int64_t *tags, int64_t n, int place_bits);
    /* count_before, for `count` keys, which are read in whole groups. */
    void (*search)(int64_t *counts, const void *sorted, int64_t n, const void *keys, int count,
                   bool or_equal);
} OrderLoops;

static inline const OrderLoops *order_loops(int size) {
    return loops.order[__builtin_ctz((unsigned)size)];
}
