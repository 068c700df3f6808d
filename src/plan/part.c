#include "plan/part.h"

#include <stdlib.h>

#include "plan/part_routine.h"

Layout box_layout(const Box *box, const Layout *whole) {
    Layout part = *whole;
    part.shape = box->shape;
    for (int i = 0; i < box->shape.rank; i++) part.offset += box->start[i] * whole->strides[i];
    return part;
}

Layout box_region(const Box *box, const Shape *shape) {
    Layout whole = layout_dense(shape);
    return box_layout(box, &whole);
}

static void set_range(Box *box, int axis, int64_t start, int64_t end) {
    box->start[axis] = start;
    box->shape.dims[axis] = end - start;
}

static void copy_range(Box *to, int to_axis, const Box *from, int axis) {
    set_range(to, to_axis, from->start[axis], from->start[axis] + from->shape.dims[axis]);
}

/* Views */

/* Rewrites a layout over `base` to give each element's position along one axis of `base`. */
static bool to_positions(Layout *layout, const Tensor *base, int axis) {
    Layout positions = {.shape = tensor_shape(base)};
    positions.strides[axis] = 1;
    return layout_compose(layout, &positions);
}

/* Rewrites a layout over `base` to number the elements of a box that holds all that it shows. */
static bool to_box(Layout *layout, const Tensor *base, const Box *box) {
    Layout numbering = layout_dense(&box->shape);
    numbering.shape = tensor_shape(base);
    for (int i = 0; i < base->rank; i++) numbering.offset -= box->start[i] * numbering.strides[i];
    return layout_compose(layout, &numbering);
}

static Box bounds_of(const Layout *layout, const Tensor *base) {
    Box box = box_whole(base);
    Layout dense = layout_dense(&box.shape);
    Extent all = layout_extent(layout);
    bool pinned = true; /* to one position along each earlier axis */
    for (int axis = 0; axis < base->rank; axis++) {
        Layout positions = *layout;
        if (to_positions(&positions, base, axis)) {
            Extent extent = layout_extent(&positions);
            set_range(&box, axis, extent.first, extent.last + 1);
        } else if (pinned) {
            int64_t stride = dense.strides[axis], size = base->dims[axis];
            set_range(&box, axis, all.first / stride % size, all.last / stride % size + 1);
        }
        pinned &= box.shape.dims[axis] == 1;
    }
    Layout trial = *layout;
    return to_box(&trial, base, &box) ? box : box_whole(base);
}

static Layout shown_by(const Tensor *view, const Box *box) {
    Layout region = node_region(view);
    return box_layout(box, &region);
}

static Tensor *make_view(Ctx *c, const Tensor *t, const Box *box, Tensor *input) {
    Layout shown = shown_by(t, box);
    Box bounds = bounds_of(&shown, t->inputs[0]);
    to_box(&shown, t->inputs[0], &bounds);
    return tensor_view(c, input, &shown);
}

/* Updates */

/* Narrows `value` to the positions, along its axis i, that land within [start, end). */
static void clip(Box *value, int i, const Layout *positions, int64_t start, int64_t end) {
    int64_t stride = positions->strides[i], step = llabs(stride);
    int64_t near = stride > 0 ? start - positions->offset : positions->offset - (end - 1);
    int64_t first = max_i64(value->start[i], divide_up(max_i64(near, 0), step));
    int64_t limit = min_i64(value->start[i] + value->shape.dims[i],
                            divide_up(max_i64(near + end - start, 0), step));
    set_range(value, i, first, max_i64(first, limit));
}

typedef enum { MISSES, HITS, ASKEW } Overlap;

/* Finds the box of an update's value that lands in `box`. A region that runs askew has none. */
static Overlap overlap(const Tensor *t, const Box *box, Box *value) {
    *value = box_whole(t->inputs[1]);
    bool hits = true;
    for (int axis = 0; axis < t->rank; axis++) {
        if (box_spans(box, t, axis)) continue;
        Layout positions = node_region(t);
        if (!to_positions(&positions, t, axis)) return ASKEW;
        int64_t start = box->start[axis], end = start + box->shape.dims[axis];
        int moving = 0;
        for (int i = 0; i < positions.shape.rank; i++) {
            if (!positions.strides[i]) continue;
            if (moving++) return ASKEW;
            clip(value, i, &positions, start, end);
        }
        hits &= moving || (positions.offset >= start && positions.offset < end);
    }
    return hits && shape_size(&value->shape) ? HITS : MISSES;
}

static Tensor *make_update(Ctx *c, const Tensor *t, const Box *box, Tensor *const *inputs) {
    Box value;
    if (overlap(t, box, &value) == MISSES) return tensor_retain(inputs[0]);
    Layout region = shown_by(t, &value);
    to_box(&region, t, box);
    return tensor_update(c, inputs[0], &region, inputs[1]);
}

/* Bitcasts between sizes, which rescale the last axis */

static Box bitcast_source(const Tensor *t, const Box *box) {
    const Tensor *input = t->inputs[0];
    int last = t->rank - 1, from = dtypes[input->dtype].bits, to = dtypes[t->dtype].bits;
    int64_t end = divide_up((box->start[last] + box->shape.dims[last]) * to, from);
    Box source = *box;
    set_range(&source, last, box->start[last] * to / from, min_i64(end, input->dims[last]));
    return source;
}

static Tensor *make_bitcast(Ctx *c, const Tensor *t, const Box *box, Tensor *input) {
    int last = t->rank - 1, from = dtypes[input->dtype].bits, to = dtypes[t->dtype].bits;
    Box source = bitcast_source(t, box);
    Shape shape = source.shape;
    shape.dims[last] = divide_up(shape.dims[last] * from, to);
    Tensor *part = node_new(c, NODE_BITCAST, t->dtype, &shape, &input, 1, NULL);
    int64_t skipped = box->start[last] - source.start[last] * from / to;
    tensor_replace(&part, tensor_slice(c, part, last, skipped, box->shape.dims[last], 1));
    return part;
}

/* Gathers and scatters. One side has the indexed axes where the other has those of the indices. */

static int first_index(const Tensor *t) { return t->kind == NODE_GATHER ? 1 : 2; }

static int index_count(const Tensor *t) { return t->input_count - first_index(t); }

bool part_indexes_by_rows(const Tensor *t) {
    Tensor *first = t->inputs[first_index(t)];
    if (node_base(first)->kind != NODE_IOTA || !first->rank) return false;
    Layout layout = node_layout(first);
    for (int i = 0; i < first->rank; i++)
        if (first->dims[i] > 1 && layout.strides[i] != (i == 0)) return false;
    return !layout.offset && first->dims[0] == t->inputs[0]->dims[t->axis];
}

/* A box of `other` that matches `box` outside the axes in which the two differ. */
static Box across_indexing(const Tensor *t, const Box *box, int own_axes, const Tensor *other) {
    Box matching = box_whole(other);
    for (int i = 0; i < t->rank; i++)
        if (i < t->axis || i >= t->axis + own_axes)
            copy_range(&matching, i < t->axis ? i : i + other->rank - t->rank, box, i);
    return matching;
}

static bool spans_axes(const Box *box, const Tensor *t, int first, int end) {
    while (first < end && box_spans(box, t, first)) first++;
    return first >= end;
}

static bool visit_indices(const Tensor *t, const Box *box, int own_axes, const Box *indices,
                          PartVisit *visit, void *state) {
    bool repeated =
        !spans_axes(box, t, 0, t->axis) || !spans_axes(box, t, t->axis + own_axes, t->rank);
    Box first = *indices;
    if (part_indexes_by_rows(t)) first.start[0] = 0; /* a part numbers its own rows */
    for (int i = first_index(t); i < t->input_count; i++)
        if (!visit(state, i, i == first_index(t) ? &first : indices, repeated)) return false;
    return true;
}

static bool visit_gather(const Tensor *t, const Box *box, PartVisit *visit, void *state) {
    Box indices = box_whole(t->inputs[1]);
    int rank = indices.shape.rank;
    for (int i = 0; i < rank; i++) copy_range(&indices, i, box, t->axis + i);
    Box source = across_indexing(t, box, rank, t->inputs[0]);
    bool by_rows = part_indexes_by_rows(t);
    if (by_rows) copy_range(&source, t->axis, box, t->axis);
    return visit(state, 0, &source, !spans_axes(box, t, t->axis + by_rows, t->axis + rank)) &&
           visit_indices(t, box, rank, &indices, visit, state);
}

static bool visit_scatter(const Tensor *t, const Box *box, PartVisit *visit, void *state) {
    Box value = across_indexing(t, box, index_count(t), t->inputs[1]);
    Box indices = box_whole(t->inputs[2]);
    if (part_indexes_by_rows(t)) {
        copy_range(&value, t->axis, box, t->axis);
        copy_range(&indices, 0, box, t->axis);
    }
    return visit(state, 0, box, false) && visit(state, 1, &value, false) &&
           visit_indices(t, box, index_count(t), &indices, visit, state);
}

/* The rest */

static bool visit_view(const Tensor *t, const Box *box, PartVisit *visit, void *state) {
    Layout shown = shown_by(t, box);
    bool repeated = false;
    for (int i = 0; i < t->rank; i++) repeated |= !shown.strides[i] && !box_spans(box, t, i);
    Box bounds = bounds_of(&shown, t->inputs[0]);
    return visit(state, 0, &bounds, repeated);
}

static bool visit_concat(const Tensor *t, const Box *box, PartVisit *visit, void *state) {
    int64_t start = box->start[t->axis], end = start + box->shape.dims[t->axis];
    for (int i = 0; end > 0; i++) {
        int64_t size = t->inputs[i]->dims[t->axis];
        if (size && start < size) {
            Box piece = *box;
            set_range(&piece, t->axis, max_i64(start, 0), min_i64(end, size));
            if (!visit(state, i, &piece, false)) return false;
        }
        start -= size, end -= size;
    }
    return true;
}

static bool visit_product(const Tensor *t, const Box *box, PartVisit *visit, void *state) {
    int row = t->rank - 2, column = t->rank - 1;
    Box a = *box, b = *box;
    set_range(&a, column, 0, t->inputs[0]->dims[column]);
    set_range(&b, row, 0, t->inputs[1]->dims[row]);
    return visit(state, 0, &a, !box_spans(box, t, column)) &&
           visit(state, 1, &b, !box_spans(box, t, row));
}

bool part_can_be_made(const Tensor *t, const Box *box) {
    Box value;
    switch (t->kind) {
    case NODE_SCAN: return box_spans(box, t, t->axis);
    case NODE_UPDATE: return overlap(t, box, &value) != ASKEW;
    case NODE_SCATTER:
        return spans_axes(box, t, t->axis + part_indexes_by_rows(t), t->axis + index_count(t));
    case NODE_COMPRESS: return spans_axes(box, t, 0, t->rank);
    case NODE_ROUTINE: return routine_part_can_be_made(t, box);
    default: return true;
    }
}

bool part_visit_inputs(const Tensor *t, const Box *box, PartVisit *visit, void *state) {
    Box other = *box;
    switch (t->kind) {
    case NODE_VIEW: return visit_view(t, box, visit, state);
    case NODE_CONCAT: return visit_concat(t, box, visit, state);
    case NODE_GATHER: return visit_gather(t, box, visit, state);
    case NODE_SCATTER: return visit_scatter(t, box, visit, state);
    case NODE_MATMUL: return visit_product(t, box, visit, state);
    case NODE_ROUTINE: return routine_part_visit_inputs(t, box, visit, state);
    case NODE_UPDATE:
        return visit(state, 0, box, false) &&
               (overlap(t, box, &other) == MISSES || visit(state, 1, &other, false));
    case NODE_REDUCE:
        for (int i = 0; i < t->rank; i++)
            if (has_axis(t->axes, i)) set_range(&other, i, 0, t->inputs[0]->dims[i]);
        break;
    case NODE_BITCAST:
        if (!node_is_elementwise(t)) other = bitcast_source(t, box);
        break;
    default: break;
    }
    for (int i = 0; i < t->input_count; i++) {
        Box whole = box_whole(t->inputs[i]);
        bool is_whole = t->kind == NODE_COMPRESS || whole.shape.rank == 0;
        if (!visit(state, i, is_whole ? &whole : &other, false)) return false;
    }
    return true;
}

static Tensor *make_alike(Ctx *c, const Tensor *t, const Box *box, Tensor *const *inputs) {
    Tensor *part = node_new(c, t->kind, t->dtype, &box->shape, inputs, t->input_count, NULL);
    if (!part) return NULL;
    part->site = t->site;
    part->op = t->op;
    part->fold = t->fold;
    part->axes = t->axes;
    part->axis = t->axis;
    node_measure(part);
    return part;
}

Tensor *part_make(Ctx *c, const Tensor *t, const Box *box, Tensor *const *inputs, int count) {
    Span here = c->here;
    c->here = t->span;
    Tensor *part = t->kind == NODE_VIEW      ? make_view(c, t, box, inputs[0])
                   : t->kind == NODE_CONCAT  ? tensor_concat(c, inputs, count, t->axis)
                   : t->kind == NODE_UPDATE  ? make_update(c, t, box, inputs)
                   : t->kind == NODE_ROUTINE ? routine_part_make(c, t, box, inputs)
                   : t->kind == NODE_BITCAST && !node_is_elementwise(t)
                       ? make_bitcast(c, t, box, inputs[0])
                       : make_alike(c, t, box, inputs);
    c->here = here;
    return part;
}
