/* view.c: every view is one layout over a tensor that is no view. */
#include "tensor/node.h"

static Tensor *view_of_base(Ctx *c, Tensor *base, const Layout *layout) {
    Shape shape = tensor_shape(base);
    if (shape_equal(&shape, &layout->shape) && layout_is_dense(layout)) return tensor_retain(base);
    Tensor *view = node_new(c, NODE_VIEW, base->dtype, &layout->shape, &base, 1, layout);
    if (view) node_enlist(view, &base->views);
    return trace_node(c, view);
}

Tensor *tensor_view(Ctx *c, Tensor *t, const Layout *layout) {
    if (!t) return NULL;
    Tensor *base = node_base(t);
    if (node_is_fixed(base)) return tensor_full(c, t->dtype, &layout->shape, base->value);
    if (shape_size(&layout->shape) <= 0) /* empty, or to be refused */
        return tensor_full(c, t->dtype, &layout->shape, (Scalar){{0}});
    if (t == base) return view_of_base(c, t, layout);

    Layout composed, inner = node_region(t);
    layout_copy(&composed, layout);
    if (layout_compose(&composed, &inner)) return view_of_base(c, base, &composed);
    Tensor *copy = tensor_unary(c, OP_copy, t);
    Tensor *view = tensor_view(c, copy, layout);
    tensor_release(copy);
    return view;
}

Tensor *tensor_reshape(Ctx *c, Tensor *t, const Shape *shape) {
    if (!t) return NULL;
    if (shape_size(shape) != t->size)
        return fail(c, ERR_SHAPE, "cannot reshape %s to %s: the numbers of elements differ",
                    tensor_type(t).text, type_text(t->dtype, shape).text);
    Layout layout = layout_dense(shape);
    return tensor_view(c, t, &layout);
}

Tensor *tensor_broadcast(Ctx *c, Tensor *t, const Shape *shape) {
    if (!t) return NULL;
    Shape own = tensor_shape(t);
    if (shape_equal(&own, shape)) return tensor_retain(t);
    Layout dense = layout_dense(&own), layout = layout_dense(shape);
    int added = shape->rank - t->rank;
    bool fits = added >= 0;
    for (int i = 0; fits && i < shape->rank; i++) {
        bool repeats = i < added || t->dims[i - added] == 1;
        layout.strides[i] = repeats ? 0 : dense.strides[i - added];
        fits = repeats || t->dims[i - added] == shape->dims[i];
    }
    if (!fits)
        return fail(c, ERR_SHAPE, "cannot broadcast %s to %s", tensor_type(t).text,
                    type_text(t->dtype, shape).text);
    return tensor_view(c, t, &layout);
}

Tensor *tensor_permute(Ctx *c, Tensor *t, const int *order) {
    if (!t) return NULL;
    Shape shape = tensor_shape(t);
    Layout dense = layout_dense(&shape), layout;
    layout_copy(&layout, &dense);
    for (int i = 0; i < t->rank; i++) {
        layout.shape.dims[i] = t->dims[order[i]];
        layout.strides[i] = dense.strides[order[i]];
    }
    return tensor_view(c, t, &layout);
}

Tensor *tensor_move_axis(Ctx *c, Tensor *t, int from, int to) {
    if (!t || from == to) return tensor_retain(t);
    int order[MAX_RANK];
    for (int i = 0, other = 0; i < t->rank; i++) {
        other += other == from;
        order[i] = i == to ? from : other++;
    }
    return tensor_permute(c, t, order);
}

Tensor *tensor_slice(Ctx *c, Tensor *t, int axis, int64_t start, int64_t count, int64_t step) {
    if (!t) return NULL;
    Shape shape = tensor_shape(t);
    Layout layout = layout_dense(&shape);
    layout.shape.dims[axis] = count;
    if (count > 0) layout.offset = start * layout.strides[axis];
    if (count > 1) layout.strides[axis] *= step;
    return tensor_view(c, t, &layout);
}
