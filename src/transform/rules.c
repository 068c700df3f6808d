#include "transform/rules.h"

#include <math.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "plan/engine.h"

/* The value of a real constant; NaN for anything else. */
static double known_number(const Tensor *t) {
    if (!node_is_fixed(t) || scalar_imag(t->dtype, t->value) != 0) return NAN;
    return scalar_to_double(t->dtype, t->value);
}

Tensor *zero_unless(Ctx *c, Tensor *keep, Tensor *t) {
    Tensor *zero = t ? tensor_scalar(c, t->dtype, (Scalar){{0}}) : NULL;
    tensor_replace(&keep, tensor_map(c, OP_where, (Tensor *[]){keep, t, zero}));
    tensor_release(zero);
    return keep;
}

Tensor *finite_unless(Ctx *c, Tensor *matters, Tensor *t) {
    Tensor *finite = tensor_unary(c, OP_isfinite, t);
    tensor_replace(&matters, tensor_binary(c, OP_bitwise_or, matters, finite));
    tensor_release(finite);
    return zero_unless(c, matters, t);
}

static Tensor *scaled(Ctx *c, Op op, Tensor *change, Tensor *slope) {
    double by = known_number(slope), known = known_number(change);
    if (by == 0) return NULL;
    if (by == 1) return tensor_retain(change);
    if (by == -1) return tensor_unary(c, OP_negative, change);
    if (slope->dtype == DT_BOOL) return zero_unless(c, tensor_retain(slope), change);
    /* The operand that lost gets nothing, even of an infinite change: sqrt(maximum(a, 0)). */
    if (op == OP_maximum || op == OP_minimum) return tensor_binary(c, OP_scale, slope, change);
    bool is_safe = isfinite(by) || (!isnan(known) && known != 0);
    return tensor_binary(c, is_safe ? OP_multiply : OP_scale, change, slope);
}

Tensor *conjugate(Ctx *c, Tensor *t) {
    return t && dtype_kind(t->dtype) == KIND_COMPLEX ? tensor_unary(c, OP_conj, t)
                                                     : tensor_retain(t);
}

/* Twice the part of a change that turns the complex number whose sign is `y`. */
static Tensor *turning_part(Ctx *c, Tensor *y, Tensor *change) {
    Tensor *mirror = tensor_unary(c, OP_square, y), *part = conjugate(c, change);
    tensor_replace(&part, tensor_binary(c, OP_multiply, mirror, part));
    tensor_replace(&part, tensor_binary(c, OP_subtract, change, part));
    tensor_release(mirror);
    return part;
}

/* What the slope applies to. */
static Tensor *felt_change(Ctx *c, const Origin *origin, int operand, Tensor *change) {
    if (origin->op == OP_sign && dtype_kind(origin->result->dtype) == KIND_COMPLEX)
        return turning_part(c, origin->result, change);
    if (origin->op == OP_scale && operand == 1)
        return finite_unless(c, tensor_cast(c, origin->inputs[0], DT_BOOL), change);
    return tensor_retain(change);
}

Tensor *along_slope(Ctx *c, const Slopes *slopes, const Origin *origin, int operand, Tensor *change,
                    bool conjugated) {
    if (!ops[origin->op].slopes[operand]) return refuse_derivative(c, origin);
    Tensor *slope = slopes->slope(c, slopes->state, origin, operand);
    if (conjugated) tensor_replace(&slope, conjugate(c, slope));
    Tensor *result = slope ? felt_change(c, origin, operand, change) : NULL;
    if (result) tensor_replace(&result, scaled(c, origin->op, result, slope));
    if (origin->op == OP_conj) tensor_replace(&result, conjugate(c, result));
    tensor_release(slope);
    return result;
}

void *refuse_derivative(Ctx *c, const Origin *origin) {
    return fail(c, ERR_TYPE, "%s has no gradient",
                origin->kind == NODE_MAP ? ops[origin->op].name : fold_names[origin->fold]);
}

bool add_term(Ctx *c, Tensor **total, Tensor *term) {
    if (!term) return !failed(c);
    if (*total) tensor_replace(&term, tensor_binary(c, OP_add, *total, term));
    return tensor_replace(total, term) && tensor_settle(c, term);
}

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
