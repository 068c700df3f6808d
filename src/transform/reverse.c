/* reverse.c: reverse mode. Nodes are visited from the last to the first, so each has its whole
 * cotangent by the time that it hands shares of it to its inputs. */
#include "base/interrupt.h"
#include "base/memory.h"
#include "transform/routines.h"
#include "transform/rules.h"
#include "transform/spread.h"

typedef struct {
    Tensor *total; /* NULL while it is zero */
    bool masked;   /* a `where` or a mask may have put zeros in it, to keep a NaN out */
} Cotangent;

typedef struct {
    Ctx *c;
    const Trace *trace;
    const Slopes *slopes;
    Cotangent *cotangents; /* by position */
} Reverse;

/* Of a node of the trace. */
static Cotangent *cotangent_of(const Reverse *r, const Tensor *t) {
    return &r->cotangents[t->origin->position];
}

static Tensor *through_map(const Reverse *r, const Origin *origin, int i, Tensor *g) {
    Ctx *c = r->c;
    const Tensor *input = origin->inputs[i];
    Tensor *share = along_slope(c, r->slopes, origin, i, g, true);
    tensor_replace(&share, tensor_cast(c, share, input->dtype));
    if (share && share->rank > input->rank) /* a constant needs no view to be broadcast */
        tensor_replace(&share, tensor_reduce(c, FOLD_SUM, share, all_axes(share->rank), false));
    return share;
}

static Tensor *flipped(Ctx *c, Tensor *t, int axis) {
    return t ? tensor_slice(c, t, axis, t->dims[axis] - 1, t->dims[axis], -1) : NULL;
}

static Tensor *through_running_sum(Ctx *c, Tensor *g, int axis) {
    Tensor *share = flipped(c, g, axis);
    tensor_replace(&share, tensor_scan(c, FOLD_SUM, share, axis));
    tensor_replace(&share, flipped(c, share, axis));
    return share;
}

/* The factor that a product's cotangent meets on its way to input i. If the cotangent was masked,
 * the factor loses the NaNs and infinities that would meet only its zeros. */
static Tensor *other_factor(Ctx *c, const Origin *origin, int i, Cotangent g) {
    Tensor *other = conjugate(c, origin->inputs[!i]);
    if (!g.masked) return other;
    Tensor *matters = tensor_cast(c, g.total, DT_BOOL);
    Axes kept = 1U << (g.total->rank - 2 + i);
    tensor_replace(&matters, tensor_reduce(c, FOLD_MAX, matters, kept, true));
    tensor_replace(&other, finite_unless(c, matters, other));
    return other;
}

/* The axes of a stack along which input i of a product repeats one matrix, if it pays to sum over
 * them in the product: a share for each repeat would outweigh the copies that this takes. */
static Axes repeats_worth_folding(const Origin *origin, int i) {
    const Tensor *input = origin->inputs[i];
    double copies = (double)origin->result->size + (double)origin->inputs[!i]->size;
    if (input->origin->kind != NODE_VIEW || (double)input->size <= copies) return 0;
    Axes repeats = 0;
    for (int axis = 0; axis < input->rank - 2; axis++)
        repeats |= (Axes)(input->dims[axis] > 1 && !input->origin->strides[axis]) << axis;
    return repeats;
}

/* Makes the stack's `axes` part of the matrices' axis `into`, and leaves them with size 1. */
static Tensor *fold_stack(Ctx *c, Tensor *t, Axes axes, int into) {
    if (!t || !axes) return tensor_retain(t);
    Shape shape = tensor_shape(t);
    int order[MAX_RANK], count = 0;
    for (int axis = 0; axis < t->rank; axis++) {
        for (int folded = 0; axis == into && folded < into; folded++) {
            if (!has_axis(axes, folded)) continue;
            order[count++] = folded;
            shape.dims[into] *= shape.dims[folded];
            shape.dims[folded] = 1;
        }
        if (!has_axis(axes, axis)) order[count++] = axis;
    }
    t = tensor_permute(c, t, order);
    tensor_replace(&t, tensor_reshape(c, t, &shape));
    return t;
}

/* The share of input i, summed over the `repeats` of the stack. */
static Tensor *through_product(Ctx *c, const Origin *origin, int i, Cotangent g, Axes repeats) {
    int rows = g.total->rank - 2, columns = rows + 1, summed = i ? rows : columns;
    Tensor *other = other_factor(c, origin, i, g), *total = fold_stack(c, g.total, repeats, summed);
    tensor_replace(&other, fold_stack(c, other, repeats, summed));
    tensor_replace(&other, tensor_move_axis(c, other, rows, columns));
    tensor_replace(&other, i ? tensor_matmul(c, other, total) : tensor_matmul(c, total, other));
    tensor_release(total);
    return other;
}

/* A share that is already summed over a broadcast goes straight to what was broadcast. */
static bool hand_to_factor(const Reverse *r, const Origin *origin, int i, Cotangent g) {
    const Origin *factor = origin->inputs[i]->origin;
    Axes repeats = repeats_worth_folding(origin, i);
    Tensor *share = through_product(r->c, origin, i, g, repeats);
    if (!share || !repeats)
        return add_term(r->c, &cotangent_of(r, origin->inputs[i])->total, share);
    Cotangent *to = cotangent_of(r, factor->inputs[0]);
    Layout region = origin_region(factor);
    region.shape = tensor_shape(share);
    to->masked |= g.masked;
    bool ok = spread_view(r->c, &to->total, factor->inputs[0], region, share);
    tensor_release(share);
    return ok;
}

static Tensor *through_update(Ctx *c, const Origin *origin, int i, Tensor *g) {
    Layout region = origin_region(origin);
    if (i == 1) return tensor_view(c, g, &region);
    Tensor *zero = tensor_scalar(c, g->dtype, (Scalar){{0}});
    tensor_replace(&zero, tensor_update(c, g, &region, zero));
    return zero;
}

/* Which of a scatter's values are not written over by a later duplicate. */
static Tensor *survivors(Ctx *c, const Origin *origin) {
    Tensor *const *indices = origin->inputs + 2;
    int count = origin->count - 2;
    Shape places = {count, {0}}, shape = tensor_shape(indices[0]);
    for (int i = 0; i < count; i++) places.dims[i] = origin->result->dims[origin->axis + i];
    Tensor *turns = tensor_iota(c, &shape), *last = tensor_full(c, DT_I64, &places, (Scalar){{0}});
    tensor_replace(&last, tensor_scatter(c, last, 0, indices, count, turns));
    tensor_replace(&last, tensor_gather(c, last, 0, indices, count));
    tensor_replace(&last, tensor_binary(c, OP_equal, last, turns));
    for (int i = origin->axis + count; i < origin->result->rank; i++) shape.dims[shape.rank++] = 1;
    tensor_replace(&last, tensor_reshape(c, last, &shape));
    tensor_release(turns);
    return last;
}

static Tensor *through_scatter(Ctx *c, const Origin *origin, int i, Tensor *g) {
    Tensor *const *indices = origin->inputs + 2;
    int count = origin->count - 2;
    if (i == 0 && origin->op == OP_add) return tensor_retain(g);
    if (i == 0) {
        Tensor *zero = tensor_scalar(c, g->dtype, (Scalar){{0}});
        tensor_replace(&zero, tensor_scatter(c, g, origin->axis, indices, count, zero));
        return zero;
    }
    Tensor *share = tensor_gather(c, g, origin->axis, indices, count);
    if (origin->op != OP_add && indices[0]->size > 1)
        tensor_replace(&share, zero_unless(c, survivors(c, origin), share));
    return share;
}

/* The share of input i, which starts at `start` if it is part of a concat. */
static Tensor *share_of(const Reverse *r, const Origin *origin, int i, int64_t start, Tensor *g) {
    Ctx *c = r->c;
    const Tensor *input = origin->inputs[i];
    Shape shape = tensor_shape(input);
    if (is_other_fold(origin)) return refuse_derivative(c, origin);
    switch (origin->kind) {
    case NODE_MAP: return through_map(r, origin, i, g);
    case NODE_REDUCE: return tensor_broadcast(c, g, &shape);
    case NODE_SCAN: return through_running_sum(c, g, origin->axis);
    case NODE_CONCAT: return tensor_slice(c, g, origin->axis, start, input->dims[origin->axis], 1);
    case NODE_UPDATE: return through_update(c, origin, i, g);
    case NODE_SCATTER: return through_scatter(c, origin, i, g);
    case NODE_CAST: return tensor_cast(c, g, input->dtype);
    default:
        return input->site == origin->result->site ? tensor_retain(g)
                                                   : tensor_to(c, g, input->site);
    }
}

static bool hand_back(const Reverse *r, const Origin *origin, int i, int64_t start, Cotangent g) {
    Ctx *c = r->c;
    Tensor *const *in = origin->inputs;
    Cotangent *to = cotangent_of(r, in[i]);
    to->masked |= g.masked || origin->kind == NODE_COMPRESS ||
                  (origin->kind == NODE_MAP && origin->op == OP_where);
    switch (origin->kind) {
    case NODE_VIEW: return spread_view(c, &to->total, in[0], origin_region(origin), g.total);
    case NODE_GATHER:
        return spread_gather(c, &to->total, in[0], origin->axis, in + 1, origin->count - 1,
                             g.total);
    case NODE_COMPRESS: return spread_compress(c, &to->total, in[0], in[1], g.total);
    case NODE_MATMUL: return hand_to_factor(r, origin, i, g);
    default: return add_term(c, &to->total, share_of(r, origin, i, start, g.total));
    }
}

static bool hand_back_routine(const Reverse *r, const Origin *origin, Cotangent *g) {
    Tensors shares = {0};
    bool ok = routine_pull(r->c, r->trace, r->slopes, origin, g->total, &shares);
    for (int i = 0; ok && i < origin->count; i++) {
        if (!trace_has(r->trace, origin->inputs[i])) continue;
        Cotangent *to = cotangent_of(r, origin->inputs[i]);
        to->masked |= g->masked;
        ok = add_term(r->c, &to->total, tensor_retain(shares.items[i]));
    }
    tensors_free(&shares);
    tensor_replace(&g->total, NULL);
    return ok && keep_going(r->c);
}

/* An input of the trace hands nothing back, and so keeps its cotangent. */
static bool visit(const Reverse *r, const Origin *origin) {
    Cotangent *g = &r->cotangents[origin->position];
    if (!g->total || origin->result->size == 0) return true;
    r->c->here = origin->result->span;
    if (origin->kind == NODE_ROUTINE) return hand_back_routine(r, origin, g);
    bool spent = false;
    int64_t start = 0;
    for (int i = 0; i < origin->count; i++) {
        bool passes = passes_derivatives(r->trace, origin, i);
        if (passes && !hand_back(r, origin, i, start, *g)) return false;
        if (origin->kind == NODE_CONCAT) start += origin->inputs[i]->dims[origin->axis];
        spent |= passes;
    }
    if (spent) tensor_replace(&g->total, NULL);
    return keep_going(r->c);
}

bool transform_reverse(Ctx *c, const Trace *trace, const Slopes *slopes, const Tensors *outputs,
                       const Tensors *cotangents, Tensors *results) {
    Reverse r = {c, trace, slopes, mem_zeroed(c, trace->nodes.count, sizeof(Cotangent))};
    if (!r.cotangents) return false;
    bool ok = true;
    for (size_t i = 0; ok && i < outputs->count; i++)
        ok = !trace_has(trace, outputs->items[i]) ||
             add_term(c, &cotangent_of(&r, outputs->items[i])->total,
                      tensor_retain(cotangents->items[i]));
    Span here = c->here;
    for (size_t at = trace->nodes.count; ok && at--;)
        ok = visit(&r, trace->nodes.items[at]->origin);
    c->here = here;
    for (size_t i = 0; ok && i < trace->inputs.count; i++) {
        const Tensor *input = trace->inputs.items[i];
        Tensor *total = cotangent_of(&r, input)->total;
        ok = tensors_add(c, results, total ? tensor_retain(total) : tensor_zeros_like(c, input));
    }
    for (size_t at = 0; at < trace->nodes.count; at++) tensor_release(r.cotangents[at].total);
    mem_free(r.cotangents);
    return ok;
}
