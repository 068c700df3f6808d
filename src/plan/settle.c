/* settle.c: keeps the pending graph small as a program adds to it. */
#include "base/memory.h"
#include "plan/guess.h"
#include "plan/run.h"
#include "tensor/map_guard.h"
#include "tensor/mirror.h"
#include "tensor/pager.h"

enum {
    MAX_DEPTH = 128,
    SHALLOW = 16,
    /* Between these, the budget decides how many bytes a pending graph may freely keep alive. */
    LEAST_PINNED = 1 << 16,
    MAX_PINNED = 1 << 26,
    SCALAR_DEPTH = 8, /* one operator can be a few nodes: widen, work, round */
};

static Scalar element_of(const Tensor *t, int64_t index) {
    if (t->kind == NODE_IOTA) return (Scalar){.i64 = index};
    const char *element = t->buffer->data + (size_t)index * dtype_size(t->dtype);
    Scalar value = scalar_load(t->dtype, element);
    pager_note(t->buffer, element, 1);
    return value;
}

/* The value of a tensor of one element, if it can be had without a kernel. */
static bool known_value(Ctx *c, Tensor *t, int depth, Scalar *value) {
    Tensor *base = node_base(t);
    if (base->kind == NODE_CONSTANT) {
        *value = base->value;
    } else if (base->kind == NODE_DATA || base->kind == NODE_IOTA) {
        if (base->kind == NODE_DATA &&
            (buffer_is_awaited(base->buffer) || buffer_is_away(base->buffer) ||
             !map_guard_admit(c, base->buffer)))
            return false;
        *value = element_of(base, t == base ? 0 : t->region.offset);
    } else {
        if (!node_is_elementwise(base) || base->size != 1 || depth == SCALAR_DEPTH) return false;
        Scalar args[MAX_ARITY] = {{{0}}};
        for (int i = 0; i < base->input_count; i++)
            if (!known_value(c, base->inputs[i], depth + 1, &args[i])) return false;
        bool moves_bits =
            base->kind == NODE_BITCAST || (base->kind == NODE_MAP && base->op == OP_copy);
        *value = moves_bits
                     ? args[0]
                     : host_device()->apply(base->kind == NODE_MAP ? STEP_MAP : STEP_CAST, base->op,
                                            base->inputs[base->input_count - 1]->dtype, base->dtype,
                                            args);
    }
    *value = scalar_load(t->dtype, value); /* clears the unused bytes */
    return true;
}

/* To read back from such an array, it has to be computed in any case. */
static bool is_being_filled(const Tensor *t) {
    return t->kind == NODE_UPDATE || t->kind == NODE_SCATTER || t->kind == NODE_CONCAT;
}

static bool settle_scalar(Ctx *c, Tensor *t) {
    if (is_being_filled(node_base(t)) && t->kind == NODE_VIEW && !tensor_compute(c, t))
        return false;
    Scalar value;
    bool may_fold = !node_is_captured(t) && (node_is_traced(t) || !node_is_severed(t));
    if (may_fold && known_value(c, t, 0, &value)) node_become_constant(t, value);
    return !failed(c);
}

/* A few picked elements would keep the next update of their array from working in place. A gather
 * fuses with nothing, so waiting gains it nothing. */
static bool settle_gather(Ctx *c, Tensor *t) {
    enum { FEW_BYTES = 1 << 16 };
    const Tensor *source = node_base(t->inputs[0]);
    bool updatable = source->kind == NODE_DATA ? source->buffer->writable : is_being_filled(source);
    return !updatable || node_bytes(t) > FEW_BYTES || materialise(c, t);
}

static bool is_much(double bytes) {
    return bytes > MAX_PINNED || (bytes > LEAST_PINNED && mem_exceeds_share((size_t)bytes, 16));
}

/* A loop that collects `mean(frame)` would keep every frame. So whenever the memory in use has
 * doubled, the small results that are waiting get computed. */
static bool compute_summaries(Ctx *c) {
    size_t live = buffer_live_bytes(), *least = &c->engine->least_live;
    if (live < *least) *least = live;
    if (!is_much((double)live - 2 * (double)*least)) return true;
    bool ok = true;
    for (Tensor *t; ok && (t = node_take_summary());) {
        bool would_be_replayed = trace_is_capturing() && !node_is_captured(t);
        ok = t->pinned <= (double)node_bytes(t) || would_be_replayed || tensor_store(c, t);
    }
    *least = buffer_live_bytes();
    return ok;
}

/* Whether storing `t` would free much more than it takes: `total += a @ b` in a loop. */
static bool frees_memory(Tensor *t) {
    double cost = 2 * (double)node_bytes(t);
    if (!is_much(t->pinned - cost)) return false;
    double freed = node_let_go(t);
    node_take_back(t);
    return is_much(freed - cost);
}

/* Where several variables share a history, no one of them would free it. */
static bool is_overgrown(Tensor *t) {
    if (t->depth <= SHALLOW) return false;
    double size = (double)node_bytes(node_base(t));
    if (is_much(t->pinned / 4 - size)) {
        /* The inputs are recounted, so that their other users need not ask again. */
        for (int i = 0; i < t->input_count; i++) node_recount(node_base(t->inputs[i]));
        node_measure(t);
    }
    return t->depth > MAX_DEPTH || is_much(t->pinned / 4 - size);
}

bool tensor_settle(Ctx *c, Tensor *t) {
    if (!t || (!c->guesses && !compute_summaries(c))) return false;
    if (tensor_is_unknown(c, t)) return true;
    /* A plan copies a lone number without asking whether its file has changed. */
    if (t->kind == NODE_DATA && !t->rank && buffer_is_mapped(t->buffer)) return settle_scalar(c, t);
    if (t->input_count == 0) return true;
    if (node_base(t)->kind == NODE_GATHER && !settle_gather(c, node_base(t))) return false;
    if (t->rank == 0 && !settle_scalar(c, t)) return false;
    /* A bad index must fail the assignment, not leave the variable with a value that fails.
     * An empty result is never computed, so that is checked now too. */
    if (t->kind == NODE_SCATTER && (t->op == OP_copy || !t->size) && !check_scatter(c, t))
        return false;

    /* The inputs rather than `t`: a variable may hold the old array until `t` is assigned to it,
     * which would stop an update from working in place. */
    bool overgrown = is_overgrown(t), cut = false;
    for (int i = 0; i < t->input_count; i++) {
        Tensor *input = t->inputs[i];
        bool too_deep = overgrown && node_base(input)->depth >= SHALLOW / 2;
        if (!too_deep && (t->kind == NODE_VIEW || !frees_memory(input))) continue;
        if (!tensor_store(c, input)) return false;
        cut = true;
    }
    if (cut) node_measure(t);
    return true;
}
