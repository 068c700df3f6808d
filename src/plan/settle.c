/* settle.c: keeps the pending graph small as a program adds to it. */
#include "plan/run.h"

enum {
    MAX_DEPTH = 128,
    /* A graph this deep may keep this many bytes alive: `total += x @ w` in a loop. */
    SHALLOW = 16,
    MAX_PINNED = 1 << 28,
    SCALAR_DEPTH = 8, /* one operator can be a few nodes: widen, work, round */
};

static Scalar element_of(const Tensor *t, int64_t index) {
    if (t->kind == NODE_IOTA) return (Scalar){.i64 = index};
    return scalar_load(t->dtype, t->buffer->data + (size_t)index * dtype_size(t->dtype));
}

/* The value of a tensor of one element, if it can be had without a kernel. */
static bool known_value(const Device *device, Tensor *t, int depth, Scalar *value) {
    Tensor *base = node_base(t);
    if (base->kind == NODE_CONSTANT) {
        *value = base->value;
    } else if (base->kind == NODE_DATA || base->kind == NODE_IOTA) {
        *value = element_of(base, t == base ? 0 : t->region.offset);
    } else {
        if (!node_is_elementwise(base) || base->size != 1 || depth == SCALAR_DEPTH) return false;
        Scalar args[MAX_ARITY] = {{{0}}};
        for (int i = 0; i < base->input_count; i++)
            if (!known_value(device, base->inputs[i], depth + 1, &args[i])) return false;
        bool moves_bits =
            base->kind == NODE_BITCAST || (base->kind == NODE_MAP && base->op == OP_copy);
        *value = moves_bits
                     ? args[0]
                     : device->apply(base->kind == NODE_MAP ? STEP_MAP : STEP_CAST, base->op,
                                     base->inputs[base->input_count - 1]->dtype, base->dtype, args);
    }
    *value = scalar_load(t->dtype, value); /* clears the unused bytes */
    return true;
}

static bool settle_scalar(Ctx *c, Tensor *t) {
    /* Reading back from an array that is being filled in: it has to be computed in any case. */
    NodeKind source = node_base(t)->kind;
    bool filled = source == NODE_UPDATE || source == NODE_SCATTER || source == NODE_CONCAT;
    if (filled && t->kind == NODE_VIEW && !tensor_compute(c, t)) return false;
    Scalar value;
    if (known_value(c->engine->device, t, 0, &value)) node_become_constant(t, value);
    return true;
}

bool tensor_settle(Ctx *c, Tensor *t) {
    if (!t) return false;
    if (t->input_count == 0) return true;
    if (t->rank == 0 && !settle_scalar(c, t)) return false;
    /* A bad index must fail the assignment, not leave the variable with a value that fails. */
    if (t->kind == NODE_SCATTER && !check_scatter(c, t)) return false;
    if (t->depth <= (t->pinned > MAX_PINNED ? SHALLOW : MAX_DEPTH)) return true;

    /* The inputs rather than `t`: a variable may hold the old array until `t` is assigned to it,
     * which would stop an update from working in place. */
    for (int i = 0; i < t->input_count; i++)
        if (node_base(t->inputs[i])->depth >= SHALLOW / 2 && !tensor_compute(c, t->inputs[i]))
            return false;
    node_measure(t);
    return true;
}
