/* routines.c: a rule is linear in the changes that it is given, so the rule for the other direction
 * is its gradient. That is taken at zero, where the rule's own value is never computed. */
#include "transform/routines.h"

#include "tensor/routine.h"

/* `t`, summed or broadcast to the type of `like`. Takes `t`. */
static Tensor *fitted(Ctx *c, Tensor *t, const Tensor *like) {
    if (!t) return NULL;
    Axes broadcast = 0;
    for (int i = 0, at = like->rank - t->rank; i < t->rank; i++, at++)
        broadcast |= (Axes)(like->dims[at] == 1 && t->dims[i] != 1) << i;
    if (broadcast) tensor_replace(&t, tensor_reduce(c, FOLD_SUM, t, broadcast, true));
    Shape shape = tensor_shape(like);
    tensor_replace(&t, tensor_cast(c, t, like->dtype));
    tensor_replace(&t, tensor_broadcast(c, t, &shape));
    return t;
}

/* The node's side that a rule starts from, or the one that it ends at. */
static Tensors side(const Origin *origin, bool is_result) {
    Tensor *const *items = is_result ? &origin->result : origin->inputs;
    return (Tensors){(Tensor **)items, is_result ? 1 : (size_t)origin->count, 0};
}

/* `moving` has a bit for each input that changes. */
static bool follow(Ctx *c, const Slopes *slopes, const Origin *origin, unsigned rule,
                   unsigned moving, const Tensors *changes, Tensors *results) {
    Tensors ends = side(origin, rule == PUSH);
    if (!tensors_blank(c, results, ends.count) ||
        !slopes->rule(c, slopes->state, origin, rule, moving, changes, results))
        return false;
    for (size_t i = 0; i < ends.count; i++)
        results->items[i] = fitted(c, results->items[i], ends.items[i]);
    return !failed(c);
}

static bool follow_backwards(Ctx *c, const Slopes *slopes, const Origin *origin, unsigned rule,
                             unsigned moving, const Tensors *changes, Tensors *results) {
    Tensors starts = side(origin, rule == PULL), zeros = {0}, ends = {0}, found = {0};
    Trace trace;
    bool ok = trace_begin(c, &trace, true) && tensors_blank(c, &zeros, starts.count) &&
              tensors_blank(c, results, starts.count);
    for (size_t i = 0; ok && i < starts.count; i++) {
        if (rule == PUSH && !(moving >> i & 1)) continue;
        zeros.items[i] = tensor_zeros_like(c, starts.items[i]);
        ok = tensor_replace(&zeros.items[i], trace_input(c, &trace, zeros.items[i]));
    }
    ok = ok && follow(c, slopes, origin, rule, moving, &zeros, &ends);
    for (size_t i = 0; ok && i < ends.count; i++)
        ok = ends.items[i] || (ends.items[i] = tensor_zeros_like(c, origin->result));
    ok =
        ok && trace_stop(c, &trace) && transform_reverse(c, &trace, slopes, &ends, changes, &found);
    for (size_t i = 0, next = 0; ok && i < starts.count; i++)
        if (zeros.items[i]) results->items[i] = tensor_retain(found.items[next++]);
    tensors_free(&found);
    tensors_free(&ends);
    tensors_free(&zeros);
    trace_end(&trace);
    return ok;
}

static bool derive(Ctx *c, const Slopes *slopes, const Origin *origin, unsigned rule,
                   unsigned moving, const Tensors *changes, Tensors *results) {
    const RoutineInfo *info = &routines[origin->routine->id];
    if (!info->rules) return refuse(c, ERR_TYPE, "%s has no gradient", info->phrase);
    return info->rules & rule
               ? follow(c, slopes, origin, rule, moving, changes, results)
               : follow_backwards(c, slopes, origin, info->rules, moving, changes, results);
}

bool routine_pull(Ctx *c, const Trace *trace, const Slopes *slopes, const Origin *origin, Tensor *g,
                  Tensors *shares) {
    unsigned moving = 0;
    for (int i = 0; i < origin->count; i++)
        moving |= (unsigned)trace_has(trace, origin->inputs[i]) << i;
    return derive(c, slopes, origin, PULL, moving, &(Tensors){&g, 1, 0}, shares);
}

Tensor *routine_push(Ctx *c, const Slopes *slopes, const Origin *origin, Tensor *const *tangents) {
    unsigned moving = 0;
    for (int i = 0; i < origin->count; i++) moving |= (unsigned)(tangents[i] != NULL) << i;
    Tensors changes = {(Tensor **)tangents, (size_t)origin->count, 0}, results = {0};
    bool ok = derive(c, slopes, origin, PUSH, moving, &changes, &results);
    Tensor *tangent = ok ? tensor_retain(results.items[0]) : NULL;
    tensors_free(&results);
    return tangent;
}

Tensor *routine_batch(Ctx *c, const Origin *origin, Tensor *const *batches) {
    const Tensor *one = origin->result;
    int batch_rank = origin->routine->batch_rank, ranks[MAX_ROUTINE_INPUTS];
    Tensor *inputs[MAX_ROUTINE_INPUTS];
    for (int i = 0; i < origin->count; i++) {
        inputs[i] = batches[i] ? batches[i] : origin->inputs[i];
        ranks[i] = origin->inputs[i]->rank - batch_rank;
    }
    Shape core = {.rank = one->rank - batch_rank};
    for (int i = 0; i < core.rank; i++) core.dims[i] = one->dims[batch_rank + i];
    return tensor_routine(c, origin->routine, inputs, ranks, origin->count, one->dtype, &core);
}
