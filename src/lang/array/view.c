/* view.c: the built-ins that edit a layout, and the properties of arrays. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lang/array/arguments.h"
#include "lang/array/array.h"
#include "lang/weak.h"
#include "plan/engine.h"
#include "tensor/node.h"

/* Each edit starts from the dense layout of `t`. `args` follow the array. */
typedef bool Edit(Ctx *c, const Tensor *t, const Value *args, Layout *layout);

static bool reshape(Ctx *c, const Tensor *t, const Value *args, Layout *layout) {
    Shape given;
    if (!value_to_ints(c, args[0], "a size", &given)) return false;
    Shape shape = given;
    int unknown = 0;
    while (unknown < shape.rank && shape.dims[unknown] != -1) unknown++;
    if (unknown < shape.rank) {
        shape.dims[unknown] = 1;
        int64_t others = shape_size(&shape);
        shape.dims[unknown] = others > 0 ? t->size / others : -1;
    }
    if (shape_size(&shape) != t->size)
        return refuse(c, ERR_SHAPE, "the %" PRId64 " elements of %s do not make %s", t->size,
                      tensor_type(t).text, type_text(t->dtype, &given).text);
    *layout = layout_dense(&shape);
    return true;
}

static void swap_axes(Layout *layout, int a, int b) {
    int64_t size = layout->shape.dims[a], stride = layout->strides[a];
    layout->shape.dims[a] = layout->shape.dims[b], layout->strides[a] = layout->strides[b];
    layout->shape.dims[b] = size, layout->strides[b] = stride;
}

static void reverse_axes(Layout *layout) {
    for (int a = 0, b = layout->shape.rank - 1; a < b; a++, b--) swap_axes(layout, a, b);
}

static bool permute(Ctx *c, const Tensor *t, const Value *args, Layout *layout) {
    Shape order;
    if (!value_to_axis_list(c, args[0], t, t->rank, &order)) return false;
    if (order.rank != t->rank)
        return refuse(c, ERR_SHAPE, "%s needs an order of %d axes, not of %d", tensor_type(t).text,
                      t->rank, order.rank);
    Layout dense = *layout;
    for (int i = 0; i < t->rank; i++) {
        layout->shape.dims[i] = t->dims[order.dims[i]];
        layout->strides[i] = dense.strides[order.dims[i]];
    }
    return true;
}

static bool follow_storage(Ctx *c, const Tensor *t, const Value *args, Layout *layout) {
    (void)c, (void)args;
    Layout stored = node_layout(t);
    for (int next = 1; next < t->rank; next++) {
        for (int i = next; i && llabs(stored.strides[i - 1]) < llabs(stored.strides[i]); i--) {
            swap_axes(&stored, i - 1, i);
            swap_axes(layout, i - 1, i);
        }
    }
    return true;
}

static bool flip(Ctx *c, const Tensor *t, const Value *args, Layout *layout) {
    Axes axes;
    if (!value_to_axes(c, args[0], t, &axes)) return false;
    for (int i = 0; i < t->rank; i++) {
        if (!has_axis(axes, i)) continue;
        layout->offset += (t->dims[i] - 1) * layout->strides[i];
        layout->strides[i] *= -1;
    }
    return true;
}

static bool narrow(Ctx *c, const Tensor *t, const Value *args, Layout *layout) {
    int axis;
    int64_t start, length;
    if (!value_to_axis(c, args[0], t, &axis) || !value_to_int(c, args[1], "start", &start) ||
        !value_to_int(c, args[2], "length", &length))
        return false;
    int64_t first = start < 0 ? start + t->dims[axis] : start;
    if (first < 0 || length < 0 || length > t->dims[axis] - first)
        return refuse(c, ERR_INDEX,
                      "%" PRId64 " items from %" PRId64 " are out of range for axis %d of %s",
                      length, start, axis, tensor_type(t).text);
    layout->shape.dims[axis] = length;
    layout->offset = first * layout->strides[axis];
    return true;
}

static bool diagonal(Ctx *c, const Tensor *t, const Value *args, Layout *layout) {
    Axes axes;
    int rows, columns;
    int64_t offset;
    if (!value_to_int(c, args[0], "the offset", &offset) || !value_to_axes(c, args[1], t, &axes) ||
        !value_to_axis(c, args[1].tuple->items[0], t, &rows) ||
        !value_to_axis(c, args[1].tuple->items[1], t, &columns))
        return false;
    offset = max_i64(min_i64(offset, t->dims[columns]), -t->dims[rows]);
    int64_t row = max_i64(-offset, 0), column = max_i64(offset, 0);
    Layout dense = *layout;
    *layout = layout_of_axes(&dense, all_axes(t->rank) & ~axes);
    layout->offset = row * dense.strides[rows] + column * dense.strides[columns];
    layout->strides[layout->shape.rank] = dense.strides[rows] + dense.strides[columns];
    layout->shape.dims[layout->shape.rank++] =
        min_i64(t->dims[rows] - row, t->dims[columns] - column);
    return true;
}

static bool window(Ctx *c, const Tensor *t, const Value *args, Layout *layout) {
    int axis;
    int64_t size;
    if (!value_to_axis(c, args[0], t, &axis) || !value_to_int(c, args[1], "a size", &size) ||
        !check_rank(c, t->rank + 1))
        return false;
    if (size < 0 || size > t->dims[axis])
        return refuse(c, ERR_SHAPE, "a window of %" PRId64 " does not fit axis %d of %s", size,
                      axis, tensor_type(t).text);
    layout->shape.dims[axis] -= size - 1;
    layout->strides[layout->shape.rank] = layout->strides[axis];
    layout->shape.dims[layout->shape.rank++] = size;
    return true;
}

static Layout layout_of(const Tensor *t) {
    Shape shape = tensor_shape(t);
    return layout_dense(&shape);
}

enum { RESHAPE, PERMUTE, AS_STORED, FLIP, NARROW, DIAGONAL, WINDOW };

static Value view(Ctx *c, const Call *call) {
    static Edit *const edits[] = {
        [RESHAPE] = reshape, [PERMUTE] = permute, [AS_STORED] = follow_storage,
        [FLIP] = flip,       [NARROW] = narrow,   [DIAGONAL] = diagonal,
        [WINDOW] = window,
    };
    Tensor *t = value_to_tensor(c, call->args[0]);
    if (!t) return FAILURE;
    Layout layout = layout_of(t);
    bool edited = edits[call->builtin->data](c, t, call->args + 1, &layout);
    return finish(c, t, edited ? tensor_view(c, t, &layout) : NULL);
}

static Value broadcast(Ctx *c, const Call *call) {
    Shape shape;
    if (!value_to_shape(c, call->args[1], &shape)) return FAILURE;
    Tensor *t = value_to_tensor(c, call->args[0]);
    return finish(c, t, tensor_broadcast(c, t, &shape));
}

const Builtin view_builtins[] = {
    {"_reshape", "x, shape", view, PURE, RESHAPE, "The same elements; one size may be -1."},
    {"_permute", "x, order", view, PURE, PERMUTE, "The axes in the given order."},
    {"_as_stored", "x", view, PURE, AS_STORED, "The axes in the order that is quickest to read."},
    {"_flip", "x, axis", view, PURE, FLIP, "Reversed along the axes."},
    {"_narrow", "x, axis, start, length", view, PURE, NARROW, "A stretch of one axis."},
    {"_diagonal", "x, offset, axes", view, PURE, DIAGONAL, "A pair of axes, as one last axis."},
    {"_window", "x, axis, size", view, PURE, WINDOW, "Windows on an axis, as a new last axis."},
    {"_broadcast", "x, shape", broadcast, PURE, 0, "Repeated to fill the shape."},
    {0},
};

typedef enum { SHAPE, DTYPE, NDIM, SIZE, DEVICE, T, MT, REAL, IMAG, NO_PROPERTY } Property;

static Property find_property(const char *name) {
    static const char *const names[NO_PROPERTY] = {"shape", "dtype", "ndim", "size", "device",
                                                   "T",     "mT",    "real", "imag"};
    Property property = 0;
    while (property < NO_PROPERTY && strcmp(name, names[property]) != 0) property++;
    return property;
}

bool array_has_property(const char *name) { return find_property(name) != NO_PROPERTY; }

static Tensor *transposed(Ctx *c, Tensor *t, Property property) {
    if (property == MT && t->rank < 2)
        return fail(c, ERR_SHAPE, "mT needs a matrix or a stack of them, not %s",
                    tensor_type(t).text);
    Layout layout = layout_of(t);
    if (property == MT)
        swap_axes(&layout, t->rank - 2, t->rank - 1);
    else
        reverse_axes(&layout);
    return tensor_view(c, t, &layout);
}

static Value tensor_property(Ctx *c, Tensor *t, Property property) {
    switch (property) {
    case SHAPE: return tuple_of_ints(c, t->dims, (size_t)t->rank);
    case DTYPE: return value_dtype(t->dtype);
    case NDIM: return value_int(t->rank);
    case SIZE: return value_int(t->size);
    case DEVICE: return value_c_string(c, engine_site_of(c, t)->name);
    case REAL: return value_array(c, tensor_unary(c, OP_real, t));
    case IMAG: return value_array(c, tensor_unary(c, OP_imag, t));
    default: return value_array(c, transposed(c, t, property));
    }
}

Value array_property(Ctx *c, Value v, const char *name) {
    Property property = find_property(name);
    if (value_is_weak(v) && (property == REAL || property == IMAG))
        return weak_apply(c, property == REAL ? OP_real : OP_imag, &v);
    Tensor *t = value_to_tensor(c, v);
    Value result = t ? tensor_property(c, t, property) : FAILURE;
    tensor_release(t);
    return result;
}
