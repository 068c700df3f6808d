/* reduce.c: reduction and scan nodes. */
#include "tensor/node.h"

static bool is_arithmetic(Fold fold) { return fold == FOLD_SUM || fold == FOLD_PROD; }

/* The operand in a type that devices fold. */
static Tensor *widen(Ctx *c, Fold fold, Tensor *t) {
    DType compute = dtypes[t->dtype].compute;
    if (!is_arithmetic(fold) && dtype_kind(compute) == KIND_COMPLEX)
        return fail(c, ERR_TYPE, "cannot take the %s of %s: complex numbers have no order",
                    fold_names[fold], tensor_type(t).text);
    return tensor_cast(c, t, is_arithmetic(fold) ? fold_type(fold, compute) : compute);
}

/* A REDUCE node keeps its axes, with size 1. An equal one that is still pending is shared, so
 * that `(x - mean(x)) / std(x)` sums x once. */
static Tensor *reduce_node(Ctx *c, Fold fold, Tensor *t, Axes axes, const Shape *shape) {
    for (Tensor *twin = t->reductions; twin; twin = twin->next)
        if (twin->fold == fold && twin->axes == axes) return tensor_retain(twin);
    Tensor *node = node_new(c, NODE_REDUCE, fold_type(fold, t->dtype), shape, &t, 1, NULL);
    if (!node) return NULL;
    node->fold = fold;
    node->axes = axes;
    node_enlist(node, &t->reductions);
    return trace_node(c, node);
}

Tensor *tensor_reduce(Ctx *c, Fold fold, Tensor *t, Axes axes, bool keepdims) {
    if (!t) return NULL;
    Shape kept = tensor_shape(t), shape = {0};
    Axes long_axes = 0;
    int64_t count = 1;
    for (int i = 0; i < t->rank; i++) {
        if (has_axis(axes, i)) {
            count *= t->dims[i];
            kept.dims[i] = 1;
            long_axes |= (Axes)(t->dims[i] > 1) << i;
        }
        if (keepdims || !has_axis(axes, i)) shape.dims[shape.rank++] = kept.dims[i];
    }
    if (count == 0 && !is_arithmetic(fold))
        return fail(c, ERR_SHAPE, "cannot take the %s of %s: the axis is empty", fold_names[fold],
                    tensor_type(t).text);

    DType dtype = fold_type(fold, t->dtype);
    /* A fold of everything needs no reshape, which a broadcast below could not be fused through. */
    if (count == t->size && node_is_reshape(t)) {
        Tensor *whole = tensor_reduce(c, fold, t->inputs[0], all_axes(t->inputs[0]->rank), false);
        tensor_replace(&whole, tensor_reshape(c, whole, &shape));
        return whole;
    }
    Tensor *result = widen(c, fold, t);
    if (!result) return NULL;
    if (t->size == 0 || (count == 1 && fold >= FOLD_ARGMIN)) {
        tensor_replace(&result,
                       tensor_full(c, dtype, &kept, scalar_from_int(dtype, fold == FOLD_PROD)));
    } else if (count > 1) {
        tensor_replace(&result, reduce_node(c, fold, result, long_axes, &kept));
    }
    tensor_replace(&result, tensor_cast(c, result, dtype));
    tensor_replace(&result, tensor_reshape(c, result, &shape));
    return result;
}

Tensor *tensor_scan(Ctx *c, Fold fold, Tensor *t, int axis) {
    Tensor *result = t ? widen(c, fold, t) : NULL;
    if (!result) return NULL;
    Shape shape = tensor_shape(t);
    if (!tensor_replace(&result, node_new(c, NODE_SCAN, result->dtype, &shape, &result, 1, NULL)))
        return NULL;
    result->fold = fold;
    result->axis = axis;
    result = trace_node(c, result);
    tensor_replace(&result, tensor_cast(c, result, fold_type(fold, t->dtype)));
    return result;
}
