/* guess.h: what the engine does while a program is only being checked, and c->guesses is set.
 * It then computes small constants and nothing else. Asked for one element of any other tensor, it
 * gives the next guess; asked for more, it fails with ERR_UNKNOWN. */
#pragma once

#include "tensor/node.h"

typedef struct Guesses {
    const int64_t *values; /* the last one stands for all that follow */
    int count, used;
} Guesses;

static inline int64_t guesses_next(Guesses *g) {
    int at = g->used < g->count ? g->used : g->count - 1;
    g->used++;
    return g->values[at];
}

/* Whether not even the tensor's maker knew its elements, as with tensor_unknown. */
static inline bool tensor_is_opaque(const Tensor *t) { return node_reach(t) == SIZE_MAX; }

static inline bool tensor_is_unknown(const Ctx *c, const Tensor *t) {
    enum { MOST_BYTES = 1 << 15, MOST_PINNED = 1 << 22 };
    return c->guesses &&
           (node_bytes(t) > MOST_BYTES || node_reach(t) > MOST_BYTES || t->pinned > MOST_PINNED);
}

/* Always false. */
static inline bool refuse_unknown(Ctx *c, const Tensor *t) {
    return refuse(c, ERR_UNKNOWN, "a check does not compute %s", tensor_type(t).text);
}

static inline bool guess_element(Ctx *c, const Tensor *t, Scalar *value) {
    if (!c->guesses->count) return refuse_unknown(c, t);
    *value = scalar_from_int(t->dtype, guesses_next(c->guesses));
    return true;
}
