#include "transform/sweep.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "transform/rules.h"

static bool follows(const Sweep *s, const Origin *origin, int i) {
    return s->of_derivatives ? passes_derivatives(s->trace, origin, i)
                             : trace_has(s->trace, origin->inputs[i]);
}

/* By position: how many of the outputs, and of the nodes that those need, use each node. */
static long *count_uses(Ctx *c, const Sweep *s, const Tensors *outputs) {
    const Tensors *nodes = &s->trace->nodes;
    long *uses = mem_zeroed(c, nodes->count, sizeof *uses);
    for (size_t i = 0; uses && i < outputs->count; i++)
        if (trace_has(s->trace, outputs->items[i])) uses[outputs->items[i]->origin->position]++;
    for (size_t at = nodes->count; uses && at--;) {
        const Origin *origin = nodes->items[at]->origin;
        for (int i = 0; uses[at] && i < origin->count; i++)
            if (follows(s, origin, i)) uses[origin->inputs[i]->origin->position]++;
    }
    return uses;
}

/* A counterpart is let go after its last use, so that the engine can work in place. */
static bool visit(Ctx *c, const Sweep *s, const Origin *origin, Tensor **found, long *uses) {
    Tensors inputs = {0};
    if (!tensors_blank(c, &inputs, (size_t)origin->count)) return false;
    bool reached = false;
    for (int i = 0; i < origin->count; i++) {
        if (!follows(s, origin, i)) continue;
        size_t at = origin->inputs[i]->origin->position;
        reached |= (inputs.items[i] = tensor_retain(found[at])) != NULL;
        if (--uses[at] == 0) tensor_replace(&found[at], NULL);
    }
    c->here = origin->result->span;
    Tensor *counterpart = reached ? s->rule(c, s->state, origin, inputs.items) : NULL;
    tensors_free(&inputs);
    return add_term(c, &found[origin->position], counterpart) && keep_going(c);
}

bool sweep(Ctx *c, const Sweep *s, const Tensors *seeds, const Tensors *outputs, Tensors *results) {
    const Trace *trace = s->trace;
    Span here = c->here;
    Tensors found = {0};
    long *uses = count_uses(c, s, outputs);
    bool ok = uses && tensors_blank(c, &found, trace->nodes.count) &&
              tensors_blank(c, results, outputs->count);
    for (size_t i = 0; ok && i < seeds->count; i++)
        found.items[trace->inputs.items[i]->origin->position] = tensor_retain(seeds->items[i]);
    for (size_t at = 0; ok && at < found.count; at++)
        ok = !uses[at] || visit(c, s, trace->nodes.items[at]->origin, found.items, uses);
    for (size_t i = 0; ok && i < outputs->count; i++)
        if (trace_has(trace, outputs->items[i]))
            results->items[i] = tensor_retain(found.items[outputs->items[i]->origin->position]);
    tensors_free(&found);
    mem_free(uses);
    c->here = here;
    return ok;
}
