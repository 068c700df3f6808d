/* fold.c: reductions and scans. */
#include "lang/array/arguments.h"
#include "lang/array/array.h"
#include "lang/weak.h"

static Value reduce(Ctx *c, const Call *call) {
    Fold fold = (Fold)call->builtin->data;
    bool keepdims;
    Axes axes;
    if (!value_to_bool(c, call->args[2], &keepdims)) return FAILURE;
    Tensor *t = value_to_tensor(c, call->args[0]);
    if (!t) return FAILURE;
    if (value_to_axes(c, call->args[1], t, &axes))
        return finish(c, t, tensor_reduce(c, fold, t, axes, keepdims));
    ValueKind given = call->args[1].kind;
    if ((fold == FOLD_MIN || fold == FOLD_MAX) && given != V_INT && given != V_TUPLE)
        error_hint(c, "the second argument is an axis; %simum(a, b) compares two values",
                   fold_names[fold]);
    return finish(c, t, NULL);
}

static Value scan(Ctx *c, const Call *call) {
    Tensor *t = value_to_tensor(c, call->args[0]);
    int axis;
    bool ready = t && value_to_axis(c, call->args[1], t, &axis);
    return finish(c, t, ready ? tensor_scan(c, (Fold)call->builtin->data, t, axis) : NULL);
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
