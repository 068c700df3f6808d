/* node.h: making and rewriting graph nodes. For the tensor constructors and the planner. */
#pragma once

#include "tensor/trace.h"

/* Retains the inputs. `region`, where the kind has one, is copied. The caller sets the rest of
 * the union, and then a constructor calls trace_node. Refuses a shape that is negative or too
 * large. */
Tensor *node_new(Ctx *c, NodeKind kind, DType dtype, const Shape *shape, Tensor *const *inputs,
                 int input_count, const Layout *region);

/* The same for a ROUTINE node, whose routine is copied. */
Tensor *node_new_routine(Ctx *c, const struct Routine *routine, DType dtype, const Shape *shape,
                         Tensor *const *inputs, int input_count);

/* The error for arrays on different devices. Always false. */
bool refuse_sites(Ctx *c, const Tensor *a, const Site *of_a, const Tensor *b, const Site *of_b);

/* Sets depth, cost and pinned from the inputs as they now stand. */
void node_measure(Tensor *t);

/* Sets pinned by a walk of the whole pending graph, which counts each node once. */
void node_recount(Tensor *t);

/* A number that no node's `listed` or `counted` has yet. */
uint64_t node_new_walk(void);

/* A summary is a pending node, other than a view, that is much smaller than what it is made from.
 * Gives the oldest that has not been taken yet, borrowed, or NULL. */
Tensor *node_take_summary(void);
Tensor *node_next_summary(const Tensor *t); /* leaves it there; NULL gives the oldest */

/* Puts `t` at the head of its input's list of views or of reductions. */
void node_enlist(Tensor *t, Tensor **list);

/* Records that `t` is computed, and releases its inputs. Takes over the caller's `buffer`. */
void node_become_data(Tensor *t, Buffer *buffer);
void node_become_constant(Tensor *t, Scalar value);

/* The same for elements that are stored elsewhere. They count as a mapped file does for reach. */
void node_become_feed(Tensor *t, Feed *feed);

/* The same for a node of a packed type, whose elements are the first ones of `unpacked`. */
void node_become_packed(Tensor *t, Tensor *unpacked);

/* Drops, for the moment, the references that computing `t` would, so that what only `t` keeps
 * alive has none. Gives the bytes that those nodes take, or would take when they are computed.
 * Nothing may change before node_take_back. */
double node_let_go(Tensor *t);
void node_take_back(Tensor *t);

Layout node_region(const Tensor *t);

/* Where the elements of `t` lie in node_base(t). */
Layout node_layout(const Tensor *t);

static inline size_t node_bytes(const Tensor *t) { return (size_t)t->size * dtype_size(t->dtype); }

/* The size of the largest thing that computing `t` touches, other than arrays in memory. It is
 * SIZE_MAX above a feed, and may be out of date on the high side. */
static inline size_t node_reach(const Tensor *t) {
    return t->kind != NODE_DATA || buffer_is_mapped(t->buffer) ? t->reach : 0;
}

/* For messages: "a matrix product". */
const char *node_operation(const Tensor *t);

static inline Tensor *node_base(Tensor *t) { return t->kind == NODE_VIEW ? t->inputs[0] : t; }

/* Whether each element is a function of the same element of each input. */
static inline bool node_is_elementwise(const Tensor *t) {
    return t->kind == NODE_MAP || t->kind == NODE_CAST ||
           (t->kind == NODE_BITCAST && dtypes[t->dtype].bits == dtypes[t->inputs[0]->dtype].bits);
}

/* Whether `t` is its input over again, as a node that traces can tell apart. */
static inline bool node_is_alias(const Tensor *t) {
    return t->kind == NODE_BITCAST && t->dtype == t->inputs[0]->dtype;
}

/* Whether `t` is the elements that are packed in its input. To a kernel it is a load. */
static inline bool node_unpacks(const Tensor *t) {
    return t->kind == NODE_BITCAST && dtype_is_packed(t->dtype) && t->inputs[0]->dtype == DT_U8;
}

/* Whether `t` is pending and can be no part of a fused kernel. */
static inline bool node_is_primitive(const Tensor *t) {
    return t->kind > NODE_REDUCE ||
           (t->kind == NODE_BITCAST && !node_is_elementwise(t) && !node_unpacks(t));
}

/* Whether `t` is a view that only reshapes. */
bool node_is_reshape(const Tensor *t);

/* Whether `t` is all the elements that a run of packed bytes holds, in order. */
bool node_shows_bytes(Tensor *t);
