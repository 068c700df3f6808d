/* wire.h: a pending graph as bytes, for processes of the same program on like machines.
 * An array in a shared file goes as its place there, a split one as its number, and a small one as
 * its elements. A large one that only the leader has becomes a split one, all in one shard. */
#pragma once

#include "base/text.h"
#include "plan/cluster/graph.h"

static inline bool wire_put(Ctx *c, Text *message, const void *bytes, size_t size) {
    return text_add(c, message, bytes, size);
}

bool wire_put_string(Ctx *c, Text *message, const char *string);

/* These move *at past what they take. A string stays in the message. */
void wire_take(const char **at, void *into, size_t size);
const char *wire_take_string(const char **at);

/* `graph` has just been listed. `lent` gets the numbers of the arrays that were split for the
 * occasion, for the caller to drop. */
bool wire_put_graph(Ctx *c, Text *message, const Graph *graph, Text *lent);

/* This graph owns its nodes: end it with wire_free_graph, in any case. */
bool wire_take_graph(Ctx *c, const char **at, Graph *graph);
void wire_free_graph(Graph *graph);
