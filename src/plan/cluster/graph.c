#include "plan/cluster/graph.h"

#include "base/memory.h"

static bool list(Ctx *c, Graph *graph, Tensor *t, uint64_t walk) {
    if (t->listed.walk == walk) return true;
    for (int i = 0; i < t->input_count; i++)
        if (!list(c, graph, t->inputs[i], walk)) return false;
    if (!mem_reserve(c, &graph->nodes, &graph->room, graph->count + 1, sizeof(Tensor *)))
        return false;
    t->listed.walk = walk;
    t->listed.at = graph->count;
    graph->nodes[graph->count++] = t;
    return true;
}

bool graph_list(Ctx *c, Graph *graph, Tensor *const *roots, int count) {
    uint64_t walk = node_new_walk();
    graph->count = 0;
    for (int i = 0; i < count; i++)
        if (!list(c, graph, roots[i], walk)) return false;
    return true;
}

void graph_free(Graph *graph) { mem_free(graph->nodes); }
