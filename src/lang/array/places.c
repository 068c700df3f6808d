#include "lang/array/places.h"

#include "lang/array/array.h"

/* The axes of the view that need an index. Those after them are the last axes of `t`, whole. */
static int indexed_axes(const Tensor *t, const Selection *s) {
    const Layout *view = &s->view;
    int count = view->shape.rank, axis = t->rank;
    for (int64_t size = 1; count > s->picks[0].axis + s->count && axis > 1; count--) {
        if (view->shape.dims[count - 1] != t->dims[--axis] || view->strides[count - 1] != size)
            break;
        size *= t->dims[axis];
    }
    return count;
}

/* Those axes, with the picked ones replaced by the shape of the picks. False if there is none. */
static bool shape_of_places(const Tensor *t, const Selection *s, Shape *places) {
    Shape joint = {0};
    for (int i = 0; i < s->count; i++) {
        Shape shape = tensor_shape(s->picks[i].by);
        if (!shape_broadcast(&joint, &shape)) return false;
    }
    if (s->view.shape.rank - s->count + joint.rank > MAX_RANK) return false;
    *places = s->view.shape;
    places->rank = s->picks[0].axis;
    for (int i = 0; i < joint.rank; i++) places->dims[places->rank++] = joint.dims[i];
    for (int i = s->picks[0].axis + s->count, end = indexed_axes(t, s); i < end; i++)
        places->dims[places->rank++] = s->view.shape.dims[i];
    return true;
}

bool places_are_few(const Ctx *c, const Tensor *t, const Selection *s) {
    enum { LEAST_VIEW = 1 << 14, COPIES_PER_PLACE = 64 };
    for (int i = 0; i < s->count; i++)
        if (!selection_checks(c, s->picks[i].by)) return false;
    Shape places;
    int64_t size = shape_size(&s->view.shape);
    return size >= LEAST_VIEW && shape_of_places(t, s, &places) && shape_size(&places) > 0 &&
           shape_size(&places) <= size / COPIES_PER_PLACE;
}

/* The positions along one axis of the view, followed by `spare` axes of size 1. */
static Tensor *positions_along(Ctx *c, const Selection *s, int axis, int spare) {
    int pick = axis - s->picks[0].axis;
    int64_t size = s->view.shape.dims[axis];
    Tensor *positions =
        pick >= 0 && pick < s->count
            ? with_number(c, OP_mod, tensor_cast(c, s->picks[pick].by, DT_I64), value_int(size))
            : tensor_iota(c, &(Shape){1, {size}});
    if (!positions) return NULL;
    Shape shape = tensor_shape(positions);
    while (spare--) shape.dims[shape.rank++] = 1;
    tensor_replace(&positions, tensor_reshape(c, positions, &shape));
    return positions;
}

/* The row-major index in `t` of each place. */
static Tensor *offsets_of(Ctx *c, const Tensor *t, const Selection *s) {
    Shape places;
    shape_of_places(t, s, &places);
    int first = s->picks[0].axis, last = first + s->count - 1, end = indexed_axes(t, s);
    Tensor *total = tensor_scalar(c, DT_I64, (Scalar){.i64 = s->view.offset});
    for (int axis = 0; axis < end; axis++) {
        int spare = axis < first ? places.rank - 1 - axis : end - 1 - (axis > last ? axis : last);
        Tensor *term = with_number(c, OP_multiply, positions_along(c, s, axis, spare),
                                   value_int(s->view.strides[axis]));
        tensor_replace(&total, tensor_binary(c, OP_add, total, term));
        tensor_release(term);
    }
    return total;
}

Tensor *places_write(Ctx *c, Tensor *t, const Selection *s, Tensor *value) {
    Shape shape = tensor_shape(t);
    Layout dense = layout_dense(&shape);
    int count = t->rank - (s->view.shape.rank - indexed_axes(t, s));
    Tensor *offsets = offsets_of(c, t, s), *indices[MAX_RANK];
    for (int i = 0; i < count; i++) {
        Tensor *rows =
            with_number(c, OP_floor_divide, tensor_retain(offsets), value_int(dense.strides[i]));
        indices[i] = with_number(c, OP_mod, rows, value_int(t->dims[i]));
    }
    Tensor *result = tensor_scatter(c, t, 0, indices, count, value);
    while (count) tensor_release(indices[--count]);
    tensor_release(offsets);
    return result;
}
