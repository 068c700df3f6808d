#include "lang/array/selection.h"

#include <inttypes.h>

#include "lang/array/arguments.h"
#include "lang/array/array.h"
#include "lang/weak.h"
#include "plan/cluster/cluster.h"
#include "plan/guess.h"
#include "tensor/node.h"
#include "tensor/trace.h"

/* Each item adds an axis or uses one up, but for one ellipsis. */
enum { MAX_ITEMS = 2 * MAX_RANK + 1 };

typedef struct {
    Selection *selection;
    const Tensor *t;
    Layout dense; /* of `t` */
    int axis;     /* the next one of `t` to be indexed */
    bool picking; /* whether any item is an array */
} Walk;

static Value refuse_item(Ctx *c, const Tensor *t, Value item) {
    fail(c, ERR_TYPE, "cannot index %s with %s: an index is an integer, a slice or a mask",
         tensor_type(t).text, value_type(item).text);
    if (item.kind == V_FLOAT || item.kind == V_ARRAY)
        error_hint(c, "// divides integers, and i64(v) converts to them");
    if (item.kind == V_STRING) error_hint(c, "--columns names the columns of a table");
    return FAILURE;
}

/* Whether reading the elements of `t` costs nothing, so that they can be checked at once. */
static bool is_at_hand(const Tensor *t) {
    enum { FEW = 1024 };
    return (t->kind == NODE_CONSTANT || t->kind == NODE_DATA) && t->size <= FEW &&
           !node_is_traced(t);
}

/* Gives an integer, none, an ellipsis, a slice, or an array of integers or bools. */
static Value normalize_item(Ctx *c, const Tensor *t, Value item) {
    if (item.kind == V_INT || item.kind == V_WIDE || item.kind == V_SLICE ||
        item.kind == V_ELLIPSIS || value_is_none(item))
        return value_retain(item);
    if (!value_is_array_like(item)) return refuse_item(c, t, item);
    Tensor *index = value_to_tensor(c, item);
    if (index && index->size == 0 && index->dtype == dtype_default(KIND_FLOAT)) /* as `[]` is */
        tensor_replace(&index, tensor_cast(c, index, DT_I64));
    if (index && index->dtype == DT_BIT) tensor_replace(&index, tensor_cast(c, index, DT_BOOL));
    if (!index) return FAILURE;

    Value v = {.kind = V_ARRAY, .array = index};
    if (dtype_is_inexact(index->dtype))
        value_replace(&v, refuse_item(c, t, item));
    else if (index->rank == 0 && dtype_is_integer(index->dtype) && is_at_hand(index))
        value_replace(&v, weak_from_value(c, v, "an index"));
    return v;
}

static int axes_picked(const Tensor *by) { return by->dtype == DT_BOOL ? by->rank : 1; }

static int axes_used(Value item) {
    if (item.kind == V_ARRAY) return axes_picked(item.array);
    return item.kind != V_ELLIPSIS && !value_is_none(item);
}

static bool add_axis(Ctx *c, Layout *layout, int64_t size, int64_t stride) {
    if (!check_rank(c, layout->shape.rank + 1)) return false;
    layout->strides[layout->shape.rank] = stride;
    layout->shape.dims[layout->shape.rank++] = size;
    return true;
}

static bool keep_axes(Ctx *c, Walk *w, int count) {
    for (int end = w->axis + count; w->axis < end; w->axis++)
        if (!add_axis(c, &w->selection->view, w->t->dims[w->axis], w->dense.strides[w->axis]))
            return false;
    return true;
}

static bool check_position(Ctx *c, const Walk *w, Int128 i) {
    int64_t size = w->t->dims[w->axis];
    return (i >= -size && i < size) ||
           refuse(c, ERR_INDEX, "index %s is out of range for axis %d of %s", integer_text(i).text,
                  w->axis, tensor_type(w->t).text);
}

static bool all_within(const int64_t *positions, int64_t count, int64_t size) {
    bool outside = false;
    for (int64_t i = 0; i < count; i++) outside |= positions[i] < -size || positions[i] >= size;
    return !outside;
}

bool selection_checks(const Ctx *c, const Tensor *indices) {
    enum { MOST_CHECKED = 1 << 16 };
    return indices->size <= MOST_CHECKED && !tensor_is_unknown(c, indices) &&
           !node_is_traced(indices) && !cluster_wants(c, indices);
}

/* The engine checks all indices, but only when it gathers, which may be never, and is after the
 * calls that led here have returned. So they are checked now as well, unless they are a great
 * many, stand for others, or are work for the peers of a cluster. */
static bool check_positions(Ctx *c, const Walk *w, Tensor *indices) {
    if (indices->size == 0 || !selection_checks(c, indices)) return true;
    /* A range stays pending, so that the planner can see which rows it picks. */
    const Tensor *base = node_base(indices);
    if (base->kind == NODE_IOTA && base->size <= w->t->dims[w->axis]) return true;
    const void *elements = tensor_elements(c, indices);
    DType dtype = indices->dtype;
    if (elements && dtype == DT_I64 && all_within(elements, indices->size, w->t->dims[w->axis]))
        return true;
    for (int64_t i = 0; elements && i < indices->size; i++) {
        Scalar s = scalar_load(dtype, (const char *)elements + (size_t)i * dtype_size(dtype));
        if (!check_position(c, w, dtype == DT_U64 ? (Int128)s.u64 : scalar_to_int(dtype, s)))
            return false;
    }
    return elements != NULL;
}

static bool check_mask(Ctx *c, const Walk *w, const Tensor *mask) {
    for (int i = 0, axis = w->axis; i < mask->rank; i++, axis++)
        if (mask->dims[i] != w->t->dims[axis])
            return refuse(c, ERR_SHAPE,
                          "cannot index %s with the mask %s: axis %d has size %" PRId64
                          ", not %" PRId64,
                          tensor_type(w->t).text, tensor_type(mask).text, axis, w->t->dims[axis],
                          mask->dims[i]);
    return true;
}

static bool add_pick(Ctx *c, Walk *w, Value item) {
    Selection *s = w->selection;
    Tensor *by = check_rank(c, s->count + 1) ? value_to_tensor(c, item) : NULL;
    if (!by) return false;
    s->picks[s->count++] = (Pick){by, s->view.shape.rank};
    return keep_axes(c, w, axes_picked(by));
}

static bool apply_integer(Ctx *c, Walk *w, Value item) {
    if (!check_position(c, w, weak_integer(item))) return false;
    if (w->picking) return add_pick(c, w, item);
    int64_t position = item.integer + (item.integer < 0 ? w->t->dims[w->axis] : 0);
    w->selection->view.offset += position * w->dense.strides[w->axis++];
    return true;
}

static bool apply_slice(Ctx *c, Walk *w, const Slice *slice) {
    int64_t first, count = slice_count(slice, w->t->dims[w->axis], &first);
    int64_t stride = w->dense.strides[w->axis++];
    if (count > 0) w->selection->view.offset += first * stride;
    return add_axis(c, &w->selection->view, count, count > 1 ? stride * slice->step : stride);
}

static bool apply_item(Ctx *c, Walk *w, Value item, int spare_axes) {
    switch (item.kind) {
    case V_NONE: return add_axis(c, &w->selection->view, 1, 0);
    case V_ELLIPSIS: return keep_axes(c, w, spare_axes);
    case V_SLICE: return apply_slice(c, w, item.slice);
    case V_ARRAY:
        return (item.array->dtype == DT_BOOL ? check_mask(c, w, item.array)
                                             : check_positions(c, w, item.array)) &&
               add_pick(c, w, item);
    default: return apply_integer(c, w, item);
    }
}

static bool apply_items(Ctx *c, Selection *s, const Tensor *t, const Value *items, size_t count) {
    Shape shape = tensor_shape(t);
    Walk w = {s, t, layout_dense(&shape), 0, false};
    int used = 0, ellipses = 0;
    for (size_t i = 0; i < count; i++) {
        used += axes_used(items[i]);
        ellipses += items[i].kind == V_ELLIPSIS;
        w.picking |= items[i].kind == V_ARRAY;
    }
    if (ellipses > 1) return refuse(c, ERR_INDEX, "an index may hold only one ...");
    if (used > t->rank)
        return refuse(c, ERR_INDEX, "too many indices for %s: it has rank %d, not %d",
                      tensor_type(t).text, t->rank, used);

    bool gap = false;
    for (size_t i = 0; i < count; i++) {
        int before = s->count;
        if (!apply_item(c, &w, items[i], t->rank - used)) return false;
        s->apart |= gap && s->count > before;
        gap |= before && s->count == before;
    }
    return keep_axes(c, &w, t->rank - w.axis);
}

bool selection_resolve(Ctx *c, Selection *s, const Tensor *t, const Value *items, size_t count) {
    s->view.offset = s->view.shape.rank = s->count = 0;
    s->apart = false;
    if (count > MAX_ITEMS)
        return refuse(c, ERR_INDEX, "too many indices for %s", tensor_type(t).text);
    Value normal[MAX_ITEMS];
    size_t ready = 0;
    while (ready < count && value_ok(normal[ready] = normalize_item(c, t, items[ready]))) ready++;
    bool ok = ready == count && apply_items(c, s, t, normal, count);
    while (ready) value_release(normal[--ready]);
    return ok;
}

void selection_free(Selection *s) {
    while (s->count) tensor_release(s->picks[--s->count].by);
}

Tensor *selection_mask(const Selection *s) {
    return s->count == 1 && s->picks[0].by->dtype == DT_BOOL ? s->picks[0].by : NULL;
}

/* A mask covers whole, neighbouring axes of the array, so they can be merged into one, and the
 * mask replaced by its true positions along that. */
static bool add_picked_axis(Ctx *c, Layout *layout, const Layout *view, Pick *pick) {
    Tensor *by = pick->by;
    if (by->dtype != DT_BOOL)
        return add_axis(c, layout, view->shape.dims[pick->axis], view->strides[pick->axis]);
    if (!add_axis(c, layout, by->size, by->rank ? view->strides[pick->axis + by->rank - 1] : 0))
        return false;
    Shape shape = tensor_shape(by);
    Tensor *positions = tensor_iota(c, &shape);
    tensor_replace(&positions, tensor_filter(c, positions, by));
    return tensor_replace(&pick->by, positions);
}

bool selection_line_up(Ctx *c, Selection *s, Tensor **indices) {
    Layout view = s->view, *layout = &s->view;
    int first = s->apart ? 0 : s->picks[0].axis;
    bool picked[MAX_RANK] = {0};
    layout->shape.rank = first;
    for (int i = 0; i < s->count; i++) {
        Pick *pick = &s->picks[i];
        for (int k = 0; k < axes_picked(pick->by); k++) picked[pick->axis + k] = true;
        if (!add_picked_axis(c, layout, &view, pick)) return false;
        pick->axis = first + i;
        indices[i] = pick->by;
    }
    for (int axis = first; axis < view.shape.rank; axis++)
        if (!picked[axis] && !add_axis(c, layout, view.shape.dims[axis], view.strides[axis]))
            return false;
    return true;
}
