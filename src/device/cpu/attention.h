/* attention.h: one head of attention, as its loops see it. tensor/attention.h gives the meaning. */
#pragma once

#include "device/cpu/loops.h"
#include "tensor/attention.h"

/* Scores are made a tile at a time, with a query in each lane. So a softmax needs no operation
 * across lanes, and keys and values are read where they lie, an element at a time. */
enum { TILE_QUERIES = 64, TILE_KEYS = 48, LONE_QUERIES = 3 };

typedef struct {
    int64_t queries, keys, key_size, value_size;
    Plane in[OVERLAPS + 1]; /* the mask's data is NULL if there is none */
    bool mask_is_bool;
    int64_t lead;        /* query i sees only the keys before i + lead */
    double scale, gain;  /* of the scores, and of the weights that dropout keeps */
    uint32_t least_kept; /* of its draws; 0 if there is no dropout */
    Plane out;           /* the result, or the cotangent of the queries */
    bool has_totals;
    Plane key_sums, value_sums; /* of cotangents; their rows are padded to whole TILE_QUERIES */
} Head;

/* Each takes the tile of queries that starts at `first`. */
typedef struct AttentionLoops {
    void (*attend)(const Head *head, int64_t first, void *scratch);
    void (*attend_back)(const Head *head, int64_t first, void *scratch);
    void (*add)(void *to, const void *from, int64_t count);
} AttentionLoops;

static inline int64_t head_padded(int64_t size) { return round_up(size, TILE_QUERIES); }

/* In elements. */
static inline int64_t head_scratch(const Head *head) {
    int64_t sizes = head_padded(head->key_size) + head_padded(head->value_size);
    return (3 * sizes + 2 * (int64_t)TILE_KEYS) * TILE_QUERIES;
}
