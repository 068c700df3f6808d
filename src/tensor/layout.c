#include "tensor/layout.h"

int64_t shape_size(const Shape *shape) {
    /* Sizes of 0 are left out of the test, so that no product of sizes can overflow later. */
    int64_t product = 1;
    bool empty = false;
    for (int i = 0; i < shape->rank; i++) {
        int64_t n = shape->dims[i];
        empty |= n == 0;
        if (n < 0 || (n && __builtin_mul_overflow(product, n, &product))) return -1;
    }
    return product > INT64_MAX / 16 ? -1 : empty ? 0 : product;
}

bool shape_equal(const Shape *a, const Shape *b) {
    if (a->rank != b->rank) return false;
    for (int i = 0; i < a->rank; i++)
        if (a->dims[i] != b->dims[i]) return false;
    return true;
}

bool shape_broadcast(Shape *into, const Shape *other) {
    int added = other->rank - into->rank;
    if (added > 0) {
        for (int i = other->rank - 1; i >= 0; i--)
            into->dims[i] = i < added ? 1 : into->dims[i - added];
        into->rank = other->rank;
    }
    int64_t *dims = into->dims + into->rank - other->rank;
    for (int i = 0; i < other->rank; i++) {
        if (dims[i] == 1) dims[i] = other->dims[i];
        if (other->dims[i] != 1 && other->dims[i] != dims[i]) return false;
    }
    return true;
}

Layout layout_dense(const Shape *shape) {
    Layout layout;
    layout.shape.rank = shape->rank;
    layout.offset = 0;
    uint64_t stride = 1; /* unsigned: the shape may be one that is about to be refused */
    for (int i = shape->rank - 1; i >= 0; i--) {
        layout.shape.dims[i] = shape->dims[i];
        layout.strides[i] = (int64_t)stride;
        stride *= (uint64_t)shape->dims[i];
    }
    return layout;
}

bool layout_is_dense(const Layout *layout) {
    int64_t stride = 1;
    for (int i = layout->shape.rank - 1; i >= 0; i--) {
        if (layout->shape.dims[i] > 1 && layout->strides[i] != stride) return false;
        stride *= layout->shape.dims[i];
    }
    return true;
}

void layout_simplify(Layout *layout) {
    int64_t *dims = layout->shape.dims, *strides = layout->strides;
    int rank = 0;
    for (int i = 0; i < layout->shape.rank; i++) {
        int64_t n = dims[i], stride = strides[i];
        if (n == 1) continue;
        if (rank && strides[rank - 1] == stride * n) n *= dims[--rank];
        dims[rank] = n;
        strides[rank++] = stride;
    }
    layout->shape.rank = rank;
}

static void unravel(const Shape *shape, int64_t index, int64_t *position) {
    for (int i = shape->rank - 1; i > 0; i--) {
        position[i] = index % shape->dims[i];
        index /= shape->dims[i];
    }
    if (shape->rank) position[0] = index;
}

/* One step along an outer axis moves by some vector in the inner view's axes. If repeating those
 * moves never leaves the inner shape, nothing carries from one axis into the next, and so the
 * composition is affine. */
bool layout_compose(Layout *outer, const Layout *inner) {
    Layout in;
    layout_copy(&in, inner);
    layout_simplify(&in);
    int64_t start[MAX_RANK], next[MAX_RANK], low[MAX_RANK], high[MAX_RANK], strides[MAX_RANK];
    unravel(&in.shape, outer->offset, start);
    for (int j = 0; j < in.shape.rank; j++) low[j] = high[j] = start[j];

    for (int i = 0; i < outer->shape.rank; i++) {
        int64_t steps = outer->shape.dims[i] - 1;
        strides[i] = 0;
        if (steps == 0 || outer->strides[i] == 0) continue;
        unravel(&in.shape, outer->offset + outer->strides[i], next);
        for (int j = 0; j < in.shape.rank; j++) {
            int64_t move = next[j] - start[j], reach;
            if (__builtin_mul_overflow(move, steps, &reach)) return false;
            if (reach < -low[j] || reach >= in.shape.dims[j] - high[j]) return false;
            *(move < 0 ? &low[j] : &high[j]) += reach;
            strides[i] += move * in.strides[j];
        }
    }
    outer->offset = layout_locate(&in, outer->offset);
    for (int i = 0; i < outer->shape.rank; i++) outer->strides[i] = strides[i];
    return true;
}

Layout layout_of_axes(const Layout *layout, Axes axes) {
    Layout part;
    part.offset = part.shape.rank = 0;
    for (int i = 0; i < layout->shape.rank; i++) {
        if (!has_axis(axes, i)) continue;
        part.shape.dims[part.shape.rank] = layout->shape.dims[i];
        part.strides[part.shape.rank++] = layout->strides[i];
    }
    return part;
}

int64_t layout_distinct(const Layout *layout) {
    int64_t count = 1;
    for (int i = 0; i < layout->shape.rank; i++)
        if (layout->strides[i]) count *= layout->shape.dims[i];
    return count;
}

Extent layout_extent(const Layout *layout) {
    Extent extent = {layout->offset, layout->offset};
    for (int i = 0; i < layout->shape.rank; i++) {
        int64_t reach = (layout->shape.dims[i] - 1) * layout->strides[i];
        *(reach < 0 ? &extent.first : &extent.last) += reach;
    }
    return extent;
}

int64_t layout_locate(const Layout *layout, int64_t index) {
    int64_t offset = layout->offset;
    for (int i = layout->shape.rank - 1; i > 0; i--) {
        offset += index % layout->shape.dims[i] * layout->strides[i];
        index /= layout->shape.dims[i];
    }
    return layout->shape.rank ? offset + index * layout->strides[0] : offset;
}
