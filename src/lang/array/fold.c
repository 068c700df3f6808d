/* fold.c: reductions and scans. */
#include "lang/array/arguments.h"
#include "lang/array/array.h"
#include "lang/weak.h"
#include "tensor/trace.h"

/* Takes the arguments for a function of gradients.tns, and gives the last with derivatives. */
static Value lend_derivatives(const Call *call, const char *helper, Value x, Value axis, Value y) {
    Value result = call_library(call->interp, helper, (Value[]){x, axis, y}, 3);
    value_release(x);
    value_release(axis);
    value_release(y);
    return result;
}

static bool borrows_derivatives(Fold fold, const Tensor *t) {
    return fold != FOLD_SUM && fold < FOLD_ARGMIN && t->size && node_is_differentiated(t);
}

/* Takes `t`. */
static Value reduce_over(Ctx *c, const Call *call, Tensor *t, Axes axes, bool keepdims) {
    Fold fold = (Fold)call->builtin->data;
    Tensor *result = tensor_reduce(c, fold, t, axes, keepdims);
    if (!borrows_derivatives(fold, t)) return finish(c, t, result);
    int64_t list[MAX_RANK];
    size_t count = 0;
    for (int i = 0; i < t->rank; i++)
        if (has_axis(axes, i)) list[count++] = i;
    return lend_derivatives(call, fold == FOLD_PROD ? "_like_product" : "_like_extreme",
                            (Value){V_ARRAY, .array = t}, tuple_of_ints(c, list, count),
                            value_array(c, result));
}

static Value reduce(Ctx *c, const Call *call) {
    Fold fold = (Fold)call->builtin->data;
    bool keepdims;
    Axes axes;
    if (!value_to_bool(c, call->args[2], &keepdims)) return FAILURE;
    Tensor *t = value_to_tensor(c, call->args[0]);
    if (!t) return FAILURE;
    if (value_to_axes(c, call->args[1], t, &axes)) return reduce_over(c, call, t, axes, keepdims);
    ValueKind given = call->args[1].kind;
    if ((fold == FOLD_MIN || fold == FOLD_MAX) && given != V_INT && given != V_TUPLE)
        error_hint(c, "the second argument is an axis; %simum(a, b) compares two values",
                   fold_names[fold]);
    return finish(c, t, NULL);
}

static Value scan(Ctx *c, const Call *call) {
    Tensor *t = value_to_tensor(c, call->args[0]);
    int axis;
    if (!t || !value_to_axis(c, call->args[1], t, &axis)) return finish(c, t, NULL);
    Fold fold = (Fold)call->builtin->data;
    Tensor *result = tensor_scan(c, fold, t, axis);
    if (!borrows_derivatives(fold, t)) return finish(c, t, result);
    return lend_derivatives(call,
                            fold == FOLD_PROD ? "_like_running_product" : "_like_running_extreme",
                            (Value){V_ARRAY, .array = t}, value_int(axis), value_array(c, result));
}

const Builtin fold_builtins[] = {
    {"_sum", "x, axis, keepdims", reduce, PURE, FOLD_SUM, "The sum over the axes."},
    {"_prod", "x, axis, keepdims", reduce, PURE, FOLD_PROD, "The product over the axes."},
    {"_min", "x, axis, keepdims", reduce, PURE, FOLD_MIN, "The least over the axes."},
    {"_max", "x, axis, keepdims", reduce, PURE, FOLD_MAX, "The greatest over the axes."},
    {"_argmin", "x, axis, keepdims", reduce, PURE, FOLD_ARGMIN, "Where the least is."},
    {"_argmax", "x, axis, keepdims", reduce, PURE, FOLD_ARGMAX, "Where the greatest is."},
    {"_cumsum", "x, axis", scan, PURE, FOLD_SUM, "The running sum."},
    {"_cumprod", "x, axis", scan, PURE, FOLD_PROD, "The running product."},
    {"_cummin", "x, axis", scan, PURE, FOLD_MIN, "The running minimum."},
    {"_cummax", "x, axis", scan, PURE, FOLD_MAX, "The running maximum."},
    {0},
};
