/* graph.h: a list of the nodes below some tensors. Start from (Graph){0}. */
#pragma once

#include "tensor/node.h"

typedef struct {
    Tensor **nodes; /* inputs before their users; borrowed */
    size_t count, room;
} Graph;

/* Until the next listing or survey, graph_index finds each of its nodes. */
bool graph_list(Ctx *c, Graph *graph, Tensor *const *roots, int count);
static inline size_t graph_index(const Tensor *t) { return t->listed.at; }

void graph_free(Graph *graph);
