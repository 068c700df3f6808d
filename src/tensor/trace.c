#include "tensor/trace.h"

#include "base/memory.h"
#include "tensor/node.h"

enum { LEVEL_COUNT = 32 };

Tracing tracing;
static Levels in_use = CAPTURED; /* open, or stopped and not yet ended */
static Ring origins = {&origins, &origins};
static uint64_t serials; /* of traces and origins, in one sequence */

static struct {
    uint32_t serial;
    const char *severance;
} levels[LEVEL_COUNT];

static int number_of(Levels level) { return __builtin_ctz(level); }

Layout origin_region(const Origin *origin) {
    Layout region;
    region.shape = tensor_shape(origin->kind == NODE_VIEW ? origin->result : origin->inputs[1]);
    region.offset = origin->offset;
    for (int i = 0; i < region.shape.rank; i++) region.strides[i] = origin->strides[i];
    return region;
}

/* Only products, slopes and routines look at traced values: the last two at their results too. */
static bool looks_at_result(NodeKind kind) { return kind == NODE_MAP || kind == NODE_ROUTINE; }

static bool needs_value(const Tensor *t, const Tensor *input) {
    return looks_at_result(t->kind) || t->kind == NODE_MATMUL ||
           (input->traced & tracing.open) != t->traced || looks_at_result(input->origin->kind);
}

/* Takes `t`. */
static Tensor *mark(Ctx *c, Tensor *t, Levels traced, Tensor *const *inputs, int count) {
    t->traced = traced;
    if (!(traced & ~(Levels)CAPTURED)) return t;
    Origin *origin = mem_alloc(c, sizeof *origin + (size_t)count * sizeof(Tensor *));
    if (!origin) {
        tensor_release(t);
        return NULL;
    }
    *origin = (Origin){.result = t, .serial = ++serials, .kind = t->kind, .count = count};
    if (t->kind == NODE_VIEW || t->kind == NODE_UPDATE) {
        origin->strides = t->region.strides;
        origin->offset = t->region.offset;
    } else if (t->kind == NODE_ROUTINE) {
        origin->routine = t->routine;
    } else {
        origin->op = t->op, origin->fold = t->fold, origin->axes = t->axes, origin->axis = t->axis;
    }
    origin->only_mentions = !needs_value(t, inputs[0]);
    for (int i = 0; i < count; i++) {
        origin->inputs[i] = inputs[i];
        ++*(i == 0 && origin->only_mentions ? &inputs[i]->mentions : &inputs[i]->refs);
    }
    ring_join(&origin->ring, &origins);
    t->origin = origin;
    return t;
}

/* A comparison is a step, as floor is. These would more likely be taken to have a slope. */
static void note_severance(Tensor *t, Levels lost) {
    bool truncates = t->kind == NODE_CAST && dtype_is_integer(t->dtype);
    if (!lost || (!truncates && t->kind != NODE_REDUCE && t->kind != NODE_ROUTINE)) return;
    int innermost = LEVEL_COUNT - 1 - __builtin_clz(lost);
    levels[innermost].severance = truncates ? "a cast to integers" : node_operation(t);
    t->severed = levels[innermost].serial;
}

Tensor *trace_record(Ctx *c, Tensor *t) {
    Levels traced = 0;
    for (int i = 0; i < t->input_count; i++) {
        traced |= t->inputs[i]->traced & tracing.open;
        if (t->inputs[i]->severed > t->severed) t->severed = t->inputs[i]->severed;
    }
    Levels lost = dtype_is_inexact(t->dtype) ? 0 : traced & tracing.differentiating;
    note_severance(t, lost);
    return mark(c, t, traced & ~lost, t->inputs, t->input_count);
}

bool node_is_severed(const Tensor *t) {
    for (Levels rest = t->severed ? tracing.open & tracing.differentiating : 0; rest;
         rest &= rest - 1)
        if (levels[number_of(rest)].serial == t->severed) return true;
    return false;
}

const char *trace_severance(const Trace *trace, const Tensor *t) {
    bool severed = !trace_has(trace, t) && t->severed == (uint32_t)trace->serial;
    return severed ? levels[number_of(trace->level)].severance : NULL;
}

bool trace_may_drop(Ctx *c, const Tensor *t, const char *what) {
    if (!node_is_differentiated(t)) return true;
    refuse(c, ERR_TYPE, "%s has no gradient, and this %s is being differentiated", what,
           tensor_type(t).text);
    error_hint(c, "stop_gradient(x) treats x as a constant");
    return false;
}

static Tensor *alias(Ctx *c, Tensor *t, Tensor *like, Levels added) {
    Shape shape = tensor_shape(t);
    Levels traced = t->traced & ~tracing.differentiating;
    if (like) traced |= like->traced;
    Tensor *same = node_new(c, NODE_BITCAST, t->dtype, &shape, &t, 1, NULL);
    if (same)
        same = mark(c, same, (traced & tracing.open) | added, (Tensor *[]){t, like}, 1 + !!like);
    if (same && t->kind == NODE_DATA) node_become_data(same, buffer_retain(t->buffer));
    if (same && t->kind == NODE_CONSTANT) node_become_constant(same, t->value);
    return same;
}

Tensor *tensor_to(Ctx *c, Tensor *t, const Site *site) {
    if (!t || t->site == site) return tensor_retain(t);
    Tensor *moved = alias(c, t, t, 0);
    if (moved) moved->site = site;
    return moved;
}

Tensor *tensor_with_derivatives(Ctx *c, Tensor *t, Tensor *like) {
    if (!t || failed(c)) return NULL;
    bool matters = node_is_differentiated(t) || (like && node_is_differentiated(like));
    return matters && t != like ? alias(c, t, like, 0) : tensor_retain(t);
}

bool trace_begin(Ctx *c, Trace *trace, bool differentiates) {
    *trace = (Trace){.level = ~in_use & (in_use + 1), .serial = ++serials};
    if (!trace->level)
        return refuse(c, ERR_LIMIT, "transforms nest too deeply: the limit is %d", LEVEL_COUNT - 1);
    levels[number_of(trace->level)].serial = (uint32_t)trace->serial;
    in_use |= trace->level;
    tracing.open |= trace->level;
    if (differentiates) tracing.differentiating |= trace->level;
    return true;
}

Tensor *trace_input(Ctx *c, Trace *trace, Tensor *t) {
    Tensor *input = t ? alias(c, t, t, trace->level) : NULL;
    return tensors_add(c, &trace->inputs, input) ? tensor_retain(input) : NULL;
}

/* The oldest origin that is younger than the trace, or else the head of the ring. */
static Ring *first_origin(const Trace *trace) {
    Ring *first = &origins;
    while (first->before != &origins &&
           RING_MEMBER(first->before, Origin, ring)->serial > trace->serial)
        first = first->before;
    return first;
}

bool trace_stop(Ctx *c, Trace *trace) {
    tracing.open &= ~trace->level;
    for (Ring *ring = first_origin(trace); ring != &origins; ring = ring->after) {
        Origin *origin = RING_MEMBER(ring, Origin, ring);
        if (!trace_has(trace, origin->result)) continue;
        origin->position = trace->nodes.count;
        if (!tensors_add(c, &trace->nodes, tensor_retain(origin->result))) return false;
    }
    return true;
}

void trace_end(Trace *trace) {
    /* Releasing an input may free other origins, so the spent ones are set apart first. */
    Ring spent = {&spent, &spent};
    for (Ring *ring = first_origin(trace), *next; ring != &origins; ring = next) {
        next = ring->after;
        Tensor *t = RING_MEMBER(ring, Origin, ring)->result;
        if ((t->traced &= ~trace->level) & ~(Levels)CAPTURED) continue;
        t->origin = NULL;
        ring_leave(ring);
        ring_join(ring, &spent);
    }
    while (spent.after != &spent) origin_free(RING_MEMBER(spent.after, Origin, ring));
    tensors_free(&trace->inputs);
    tensors_free(&trace->nodes);
    in_use &= ~trace->level;
    tracing.open &= ~trace->level;
    tracing.differentiating &= ~trace->level;
    tracing.disturbed &= ~trace->level;
}
