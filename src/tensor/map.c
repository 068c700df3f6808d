/* map.c: elementwise nodes. Promotion, broadcasting and the widening of storage types become
 * nodes of their own here, so a MAP node sees one compute type and one shape. */
#include <stdio.h>

#include "tensor/node.h"

static void *refuse_operands(Ctx *c, ErrorKind kind, Op op, Tensor *const *operands,
                             const char *cause) {
    char list[MAX_ARITY * sizeof(TypeText) + 16];
    int arity = ops[op].arity, used = 0;
    for (int i = 0; i < arity; i++) {
        const char *separator = i == 0 ? "" : i == arity - 1 ? " and " : ", ";
        used += snprintf(list + used, sizeof list - (size_t)used, "%s%s", separator,
                         tensor_type(operands[i]).text);
    }
    return fail(c, kind, "cannot apply %s to %s: %s", ops[op].name, list, cause);
}

static void *refuse_types(Ctx *c, Op op, Tensor *const *operands, DType promoted) {
    char cause[64];
    snprintf(cause, sizeof cause, "it is not defined for %s", dtype_name(promoted));
    return refuse_operands(c, ERR_TYPE, op, operands, cause);
}

static Tensor *with_number(Ctx *c, Op op, Tensor *t, double number) {
    Tensor *constant = t ? tensor_scalar(c, t->dtype, scalar_from_double(t->dtype, number)) : NULL;
    Tensor *result = tensor_binary(c, op, t, constant);
    tensor_release(constant);
    return result;
}

/* NumPy promotes this pair to f64, but compares it exactly. */
static bool is_mixed_comparison(Op op, Tensor *const *operands, DType promoted) {
    return ops[op].rule == RULE_TEST && ops[op].arity == 2 && dtype_is_inexact(promoted) &&
           dtype_is_integer(operands[0]->dtype) && dtype_is_integer(operands[1]->dtype);
}

/* A negative operand is below any unsigned one; otherwise both fit u64. */
static Tensor *compare_mixed(Ctx *c, Op op, Tensor *const *operands) {
    bool signed_first = operands[0]->dtype != DT_U64;
    bool if_below = op == OP_less || op == OP_less_equal;
    bool if_above = op == OP_greater || op == OP_greater_equal;
    bool if_negative = op == OP_not_equal || (signed_first ? if_below : if_above);
    Tensor *a = tensor_cast(c, operands[0], DT_U64), *b = tensor_cast(c, operands[1], DT_U64);
    Tensor *sign =
        with_number(c, if_negative ? OP_less : OP_greater_equal, operands[signed_first ? 0 : 1], 0);
    tensor_replace(&a, tensor_binary(c, op, a, b));
    tensor_replace(&a, tensor_binary(c, if_negative ? OP_bitwise_or : OP_bitwise_and, a, sign));
    tensor_release(b);
    tensor_release(sign);
    return a;
}

/* The pow loops give these exponents the same bits, so this only saves time. */
static bool is_cheap_exponent(const Tensor *exponent) {
    if (!node_is_fixed(exponent) || dtype_kind(exponent->dtype) == KIND_COMPLEX) return false;
    double e = scalar_to_double(exponent->dtype, exponent->value);
    return e == 1 || e == 2 || e == 3 || e == 4 || e == 0.5 || e == -1;
}

/* pow(x, 0.5) and sqrt(x) differ at -0, which adding 0 mends, and at -inf. */
static Tensor *half_power(Ctx *c, Tensor *x) {
    Tensor *root = with_number(c, OP_add, x, 0), *magnitude = tensor_unary(c, OP_abs, x);
    Tensor *infinite = tensor_unary(c, OP_isinf, x);
    tensor_replace(&root, tensor_map(c, OP_where, (Tensor *[]){infinite, magnitude, root}));
    tensor_replace(&root, tensor_unary(c, OP_sqrt, root));
    tensor_release(infinite);
    tensor_release(magnitude);
    return root;
}

static Tensor *cheap_power(Ctx *c, Tensor *x, const Tensor *exponent) {
    double e = scalar_to_double(exponent->dtype, exponent->value);
    if (e == 0.5) return half_power(c, x);
    Tensor *result = tensor_unary(c, e == 1 ? OP_copy : e == -1 ? OP_reciprocal : OP_square, x);
    if (e == 3) tensor_replace(&result, tensor_binary(c, OP_multiply, result, x));
    if (e == 4) tensor_replace(&result, tensor_unary(c, OP_square, result));
    return result;
}

/* Converts before broadcasting, so that each element is converted once. */
static Tensor *prepare(Ctx *c, Tensor *t, DType dtype, const Shape *shape) {
    t = tensor_cast(c, t, dtype);
    if (t && (t->kind != NODE_CONSTANT || t->rank))
        tensor_replace(&t, tensor_broadcast(c, t, shape));
    return t;
}

static Tensor *map_node(Ctx *c, Op op, Tensor *const *inputs, DType dtype, const Shape *shape) {
    if (op == OP_pow && is_cheap_exponent(inputs[1]) && inputs[0]->rank == shape->rank)
        return cheap_power(c, inputs[0], inputs[1]);
    Tensor *t = node_new(c, NODE_MAP, dtype, shape, inputs, ops[op].arity, NULL);
    if (!t) return NULL;
    t->op = op;
    t->cost += ops[op].cost; /* it was measured as a copy */
    return trace_node(c, t);
}

static DType compute_type(Op op, DType operand) {
    if (op == OP_copy || op == OP_where) return operand; /* they only move bits */
    /* f32 would round an fma of f16 twice; f64 holds all that can change the rounding. */
    return op == OP_fma && operand == DT_F16 ? DT_F64 : dtypes[operand].compute;
}

Tensor *tensor_map(Ctx *c, Op op, Tensor *const *operands) {
    int arity = ops[op].arity, first = ops[op].rule == RULE_SELECT;
    for (int i = 0; i < arity; i++)
        if (!operands[i]) return NULL;

    Shape shape = tensor_shape(operands[0]);
    DType promoted = operands[first]->dtype, operand, result;
    for (int i = 1; i < arity; i++) {
        Shape other = tensor_shape(operands[i]);
        if (!shape_broadcast(&shape, &other))
            return refuse_operands(c, ERR_SHAPE, op, operands, "the shapes do not broadcast");
        DType dtype = operands[i]->dtype;
        if (ops[op].rule == RULE_INEXACT) /* each by itself: i8 with u8 gives f16, not f32 */
            promoted = dtype_inexact(promoted), dtype = dtype_inexact(dtype);
        promoted = dtype_promote(promoted, dtype);
    }
    if (is_mixed_comparison(op, operands, promoted)) return compare_mixed(c, op, operands);
    if (!op_types(op, promoted, &operand, &result)) return refuse_types(c, op, operands, promoted);

    DType compute = compute_type(op, operand);
    Tensor *inputs[MAX_ARITY] = {0}, *t = NULL;
    bool ready = true;
    for (int i = 0; ready && i < arity; i++) {
        inputs[i] = prepare(c, operands[i], i < first ? DT_BOOL : compute, &shape);
        ready = inputs[i] != NULL;
    }
    if (ready) t = map_node(c, op, inputs, result == operand ? compute : result, &shape);
    if (t && t->dtype != result) tensor_replace(&t, tensor_cast(c, t, result));
    for (int i = 0; i < arity; i++) tensor_release(inputs[i]);
    return t;
}

Tensor *tensor_unary(Ctx *c, Op op, Tensor *a) {
    return tensor_map(c, op, (Tensor *[MAX_ARITY]){a});
}

Tensor *tensor_binary(Ctx *c, Op op, Tensor *a, Tensor *b) {
    return tensor_map(c, op, (Tensor *[MAX_ARITY]){a, b});
}
