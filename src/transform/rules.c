#include "transform/rules.h"

#include <math.h>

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
