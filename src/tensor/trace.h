/* trace.h: records how nodes come from the arguments of a function, for its transforms.
 *
 * The engine forgets a node's inputs once it has computed it. So while a trace is open, each node
 * that depends on the trace's inputs is marked with its level, and keeps an Origin. The function
 * runs as ever, and may branch on its values. Traces nest: what an inner transform builds is
 * recorded by the outer ones like any other work.
 *
 * A traced node stands for more than its value, so no shortcut may go by that value. */
#pragma once

#include "tensor/tensors.h"

/* The level of plan/executable.h, which marks nodes but needs no origins. */
enum { CAPTURED = 1 };

/* A node's kind, inputs and operands as they were when it was made. An alias has its input, and
 * then the node whose derivatives it takes, if any. */
typedef struct Origin {
    Ring ring;
    Tensor *result; /* which owns it */
    uint64_t serial;
    size_t position; /* see trace_stop */
    NodeKind kind;
    Op op;
    Fold fold;
    Axes axes;
    int axis;
    const struct Routine *routine; /* it lies in the node, as the strides do */
    const int64_t *strides;
    int64_t offset;
    /* No transform needs the value of the first input, which may be gone. So a loop of assignments
     * works in place, and does not keep every state of its array. */
    bool only_mentions;
    int count;
    Tensor *inputs[];
} Origin;

void origin_free(Origin *origin);
Layout origin_region(const Origin *origin);

static inline bool origin_is_alias(const Origin *origin) {
    return origin->kind == NODE_BITCAST && origin->result->dtype == origin->inputs[0]->dtype;
}

typedef struct {
    Levels open;
    Levels differentiating; /* these follow only floats and complex numbers */
    Levels disturbed;       /* see trace_note_read */
} Tracing;
extern Tracing tracing;

static inline bool node_is_traced(const Tensor *t) { return t->traced & tracing.open; }
static inline bool node_is_captured(const Tensor *t) { return t->traced & tracing.open & CAPTURED; }
static inline bool trace_is_capturing(void) { return tracing.open & CAPTURED; }

static inline bool node_is_differentiated(const Tensor *t) {
    return t->traced & tracing.open & tracing.differentiating;
}

/* The levels at which `t` stands for each row of a batch. */
static inline Levels node_batches(const Tensor *t) {
    return t->traced & tracing.open & ~(tracing.differentiating | CAPTURED);
}

/* Whether an open trace lost `t` on the way: see trace_severance. */
bool node_is_severed(const Tensor *t);

/* Whether `t` is a constant, and stands for nothing else: not even a device. */
static inline bool node_is_fixed(const Tensor *t) {
    return t->kind == NODE_CONSTANT && !node_is_traced(t) && !t->site;
}

/* Takes a node that has just been made, or NULL. */
Tensor *trace_record(Ctx *c, Tensor *t);
static inline Tensor *trace_node(Ctx *c, Tensor *t) {
    return t && tracing.open ? trace_record(c, t) : t;
}

/* The graph no longer tells all that the function does, once it has read a traced value or had an
 * effect. A capture guards what is read, so only an effect disturbs it. */
static inline void trace_note_read(const Tensor *t) {
    tracing.disturbed |= t->traced & tracing.open & ~(Levels)CAPTURED;
}

/* A capture that is disturbed is of no more use, and ends there. */
static inline void trace_disturb_capture(void) { tracing.open &= ~(Levels)CAPTURED; }

static inline void trace_note_effect(void) {
    trace_disturb_capture();
    tracing.disturbed |= tracing.open;
}

/* False, with an error that names `what`, if that would lose the derivatives of `t`. */
bool trace_may_drop(Ctx *c, const Tensor *t, const char *what);

/* The value of `t`, with the derivatives of `like`, which has its type, or with none if NULL. */
Tensor *tensor_with_derivatives(Ctx *c, Tensor *t, Tensor *like);

typedef struct {
    Levels level;
    uint64_t serial;
    Tensors inputs;
    Tensors nodes; /* once stopped */
} Trace;

/* Call trace_end afterwards, even if this fails. */
bool trace_begin(Ctx *c, Trace *trace, bool differentiates);

/* Adds an input that has the value of `t`, and gives it. */
Tensor *trace_input(Ctx *c, Trace *trace, Tensor *t);

/* Records no more, and lists the nodes that are still alive, each after its inputs. */
bool trace_stop(Ctx *c, Trace *trace);

static inline bool trace_has(const Trace *trace, const Tensor *t) {
    return t->traced & trace->level;
}

static inline bool trace_is_disturbed(const Trace *trace) {
    return tracing.disturbed & trace->level;
}

/* If `t` depends on the inputs, but only through something that has no derivative, its name. */
const char *trace_severance(const Trace *trace, const Tensor *t);

void trace_end(Trace *trace);
