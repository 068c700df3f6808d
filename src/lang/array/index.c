/* index.c: reading and assigning through NumPy's indexing. */
#include "lang/array/arguments.h"
#include "lang/array/array.h"
#include "lang/array/element.h"
#include "lang/array/places.h"
#include "plan/engine.h"
#include "tensor/tensors.h"

static Tensor *read_selection(Ctx *c, Tensor *t, Selection *s) {
    if (s->count == 0) return tensor_view(c, t, &s->view);
    Tensor *mask = s->picks[0].axis == 0 ? selection_mask(s) : NULL, *indices[MAX_RANK];
    if (!mask && !selection_line_up(c, s, indices)) return NULL;
    Tensor *part = tensor_view(c, t, &s->view);
    tensor_replace(&part, mask ? tensor_filter(c, part, mask)
                               : tensor_gather(c, part, s->picks[0].axis, indices, s->count));
    return part;
}

Value array_index(Ctx *c, Tensor *t, const Value *items, size_t count) {
    Value element;
    if (element_read(c, t, items, count, &element)) return element;
    Selection s;
    Tensor *result = selection_resolve(c, &s, t, items, count) ? read_selection(c, t, &s) : NULL;
    selection_free(&s);
    return value_array(c, result);
}

Value array_row(Ctx *c, Tensor *t, int64_t i) {
    return array_index(c, t, (Value[]){value_int(i)}, 1);
}

/* The axes of the view that follow those of a lone mask. */
static int axes_after_mask(const Selection *s) {
    return s->view.shape.rank - s->picks[0].axis - s->picks[0].by->rank;
}

/* Whether every place that a lone mask picks gets the same `value`. The mask then need not be
 * counted, and the assignment is a `where`, which fuses. */
static bool fills_mask(const Selection *s, const Tensor *value) {
    if (!selection_mask(s) || value->rank > axes_after_mask(s)) return false;
    const int64_t *place = s->view.shape.dims + s->view.shape.rank - value->rank;
    for (int i = 0; i < value->rank; i++)
        if (value->dims[i] != 1 && value->dims[i] != place[i]) return false;
    return true;
}

static Tensor *fill_mask(Ctx *c, Tensor *part, const Selection *s, Tensor *value) {
    Shape shape = tensor_shape(selection_mask(s));
    for (int i = axes_after_mask(s); i > 0; i--) shape.dims[shape.rank++] = 1;
    Tensor *result = tensor_reshape(c, selection_mask(s), &shape);
    tensor_replace(&result, tensor_map(c, OP_where, (Tensor *[]){result, value, part}));
    return result;
}

static Tensor *write_selection(Ctx *c, Tensor *t, Selection *s, Tensor *value) {
    if (s->count == 0) return tensor_update(c, t, &s->view, value);
    Tensor *indices[MAX_RANK];
    bool fills = fills_mask(s, value);
    if (!fills && !selection_line_up(c, s, indices)) return NULL;
    bool is_whole = shape_size(&s->view.shape) == t->size && layout_is_dense(&s->view);
    if (!fills && !is_whole && places_are_few(c, t, s)) return places_write(c, t, s, value);

    Tensor *part = tensor_view(c, t, &s->view);
    tensor_replace(&part,
                   fills ? fill_mask(c, part, s, value)
                         : tensor_scatter(c, part, s->picks[0].axis, indices, s->count, value));
    Shape shape = tensor_shape(t);
    tensor_replace(&part, is_whole ? tensor_reshape(c, part, &shape)
                                   : tensor_update(c, t, &s->view, part));
    return part;
}

Tensor *array_assign(Ctx *c, Tensor *t, const Value *items, size_t count, Value v) {
    if (!value_is_array_like(v))
        return fail(c, ERR_TYPE, "cannot assign %s to part of %s", value_type(v).text,
                    tensor_type(t).text);
    Selection s;
    Tensor *result = NULL;
    if (selection_resolve(c, &s, t, items, count)) result = value_to_tensor_of(c, v, t->dtype);
    if (result) tensor_replace(&result, write_selection(c, t, &s, result));
    selection_free(&s);
    return result;
}

static Value index_axis(Ctx *c, const Call *call) {
    Tensor *t = value_to_tensor(c, call->args[0]);
    Value items[MAX_RANK], whole = value_slice(c, (Slice){.step = 1}), result = FAILURE;
    int axis;
    if (!failed(c) && value_to_axis(c, call->args[1], t, &axis)) {
        for (int i = 0; i < axis; i++) items[i] = whole;
        items[axis] = call->args[2];
        result = array_index(c, t, items, (size_t)axis + 1);
    }
    value_release(whole);
    tensor_release(t);
    return result;
}

static Value scatter(Ctx *c, const Call *call) {
    const Tuple *given = call->args[2].tuple;
    Op op = 0;
    while (!string_is(call->args[4].string, ops[op].name)) op++;
    Tensor *t = value_to_tensor(c, call->args[0]), *result = NULL;
    Tensors indices = {0};
    int axis;
    bool ok = t && value_to_axis(c, call->args[1], t, &axis);
    for (size_t i = 0; ok && i < given->count; i++)
        ok = tensors_add(c, &indices, value_to_tensor(c, given->items[i]));
    if (ok) result = value_to_tensor_of(c, call->args[3], t->dtype);
    tensor_replace(&result,
                   ok ? tensor_scatter_by(c, op, t, axis, indices.items, (int)indices.count, result)
                      : NULL);
    tensors_free(&indices);
    tensor_release(t);
    return value_array(c, result);
}

const Builtin index_builtins[] = {
    {"_scatter", "x, axis, indices, values, op", scatter, PURE, 0,
     "tensor_scatter_by, for a tuple of indices and the name of an op that the dtype has."},
    {"_index_axis", "x, axis, index", index_axis, PURE, 0, "x[:, ..., :, index], at `axis`."},
    {0},
};
