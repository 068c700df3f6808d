/* vmap.c: runs a function on the first row, and makes its trace over for all the rows. If the
 * function read that row's values or had an effect, the other rows get calls of their own. Random
 * numbers are those of a loop either way. */
#include <inttypes.h>

#include "lang/array/arguments.h"
#include "lang/array/array.h"
#include "lang/mapping.h"
#include "lang/operator.h"
#include "lang/transform/wrapper.h"
#include "lang/tree.h"
#include "tensor/trace.h"
#include "transform/transform.h"

typedef struct {
    Interp *interp;
    Function *self; /* holds f, in_axes and out_axes */
    const Arguments *args;
    int64_t size;    /* -1 until an argument is mapped */
    Tensors batches; /* with the mapped axis first */
    Trace trace;
} Vmap;

typedef struct {
    Vmap *v;
    int64_t row; /* -1 to find the batches, and trace the first row */
} Cut;

static Tensor *row_of(Ctx *c, Tensor *batch, int64_t row) {
    Shape shape = row_shape(batch);
    if (row == batch->dims[0]) return tensor_full(c, batch->dtype, &shape, (Scalar){{0}});
    Tensor *t = tensor_slice(c, batch, 0, row, 1, 1);
    tensor_replace(&t, tensor_reshape(c, t, &shape));
    return t;
}

static Tensor *batch_of(Ctx *c, Vmap *v, Value leaf, Value in_axis) {
    if (leaf.kind != V_RANGE && (leaf.kind != V_ARRAY || !leaf.array->rank)) {
        fail(c, ERR_TYPE, "cannot map over %s%s", value_type(leaf).text,
             leaf.kind == V_SPARSE ? " until dense() makes it an array" : ", which has no axes");
        error_hint(c, "in_axes has none for an argument that every row shares: in_axes=(0, none)");
        return NULL;
    }
    Tensor *t = value_to_tensor(c, leaf);
    int axis;
    tensor_replace(&t, t && value_to_axis(c, in_axis, t, &axis) ? tensor_move_axis(c, t, axis, 0)
                                                                : NULL);
    if (t && v->size >= 0 && v->size != t->dims[0])
        tensor_replace(&t, fail(c, ERR_SHAPE, "the mapped axes have sizes %" PRId64 " and %" PRId64,
                                v->size, t->dims[0]));
    if (t) v->size = t->dims[0];
    return t;
}

static Value cut_leaf(Interp *interp, const void *state, const Value *operands) {
    const Cut *cut = state;
    Ctx *c = interp->c;
    if (value_is_none(operands[0]) || value_is_none(operands[1])) return value_retain(operands[0]);
    Tensor *batch = batch_of(c, cut->v, operands[0], operands[1]);
    if (!batch) return FAILURE;
    Tensor *row = row_of(c, batch, max_i64(cut->row, 0));
    if (cut->row < 0 && tensors_add(c, &cut->v->batches, tensor_retain(batch)))
        tensor_replace(&row, trace_input(c, &cut->v->trace, row));
    if (failed(c)) tensor_replace(&row, NULL);
    return finish(c, batch, row);
}

/* The positional arguments for one row. */
static Value cut_arguments(Vmap *v, int64_t row) {
    Ctx *c = v->interp->c;
    Value axes = v->self->initial[1];
    size_t count = v->args->count;
    if (axes.kind == V_TUPLE && axes.tuple->count != count)
        return fail_value(c, ERR_TYPE,
                          "in_axes has %zu items, but there are %zu positional arguments",
                          axes.tuple->count, count);
    Mapping each = {v->interp, "vmap", 2, cut_leaf, &(Cut){v, row}};
    Value rows = tuple_new(c, count);
    for (size_t i = 0; value_ok(rows) && i < count; i++) {
        Value operands[] = {v->args->items[i], axes.kind == V_TUPLE ? axes.tuple->items[i] : axes};
        Value cut = value_is_none(operands[1]) ? value_retain(operands[0])
                                               : map_records(&each, operands, MAP_TREES);
        if (!tuple_set(c, rows.tuple, i, cut)) value_replace(&rows, FAILURE);
    }
    if (value_ok(rows) && v->size < 0)
        value_replace(&rows, fail_value(c, ERR_VALUE, "there is no argument to map over"));
    return rows;
}

static Value call_on_row(Vmap *v, int64_t row) {
    Value result = cut_arguments(v, row);
    if (!value_ok(result)) return wrapper_failure(v->interp->c, v->self);
    value_replace(&result, call_wrapped(v->interp, v->self, result, v->args));
    return result;
}

static Value stack_leaves(Interp *interp, const void *size, const Value *rows) {
    Ctx *c = interp->c;
    int64_t count = *(const int64_t *)size;
    if (value_is_array_like(rows[0]) || rows[0].kind == V_SPARSE)
        return value_array(c, stack_values(c, rows, (size_t)count));
    for (int64_t i = 1; i < count; i++) {
        bool same;
        if (!wholly_equal(c, rows[0], rows[i], &same)) return FAILURE;
        if (!same)
            return fail_value(c, ERR_TYPE,
                              "cannot stack the results: %s is no array, and row %" PRId64
                              " gives another value",
                              value_type(rows[0]).text, i);
    }
    return value_retain(rows[0]);
}

static Value row_by_row(Vmap *v, Value first) {
    Ctx *c = v->interp->c;
    Value rows = tuple_new(c, (size_t)v->size);
    for (int64_t i = 0; value_ok(rows) && i < v->size; i++)
        if (!tuple_set(c, rows.tuple, (size_t)i, i ? call_on_row(v, i) : value_retain(first)))
            value_replace(&rows, FAILURE);
    if (!value_ok(rows)) return FAILURE;
    Mapping each = {v->interp, "vmap", (size_t)v->size, stack_leaves, &v->size};
    value_replace(&rows, map_records(&each, rows.tuple->items, MAP_TREES));
    return value_ok(rows) ? rows : wrapper_failure(c, v->self);
}

/* How far along the stream of random words each row starts, if each takes `words`. */
static Tensor *shifts(Ctx *c, Tensor *outer, int64_t size, uint64_t words) {
    Tensor *t = tensor_iota(c, &(Shape){1, {size}});
    tensor_replace(&t, tensor_cast(c, t, DT_U64));
    t = with_number(c, OP_multiply, t, value_int((int64_t)words));
    if (outer) tensor_replace(&t, tensor_binary(c, OP_add, t, outer));
    return t;
}

/* A closure may hold the first row's arrays, where no batch can take their place. */
static Value batchable_leaf(Ctx *c, void *state, Value leaf) {
    if (leaf.kind != V_FUNCTION || leaf.function->native || !leaf.function->count)
        return leaf_as_array(c, state, leaf);
    return fail_value(c, ERR_TYPE, "cannot stack the results: one is a closure");
}

static Value all_at_once(Vmap *v, Value first, uint64_t words) {
    Ctx *c = v->interp->c;
    Random *random = &v->interp->session.random;
    Tensors outputs = {0}, results = {0};
    Value tree = tree_change(c, first, batchable_leaf, NULL);
    random->counter += words * (uint64_t)(v->size - 1);
    bool ok = tree_arrays(c, tree, &outputs) && trace_stop(c, &v->trace) &&
              (!words ||
               tensor_replace(&v->batches.items[0], shifts(c, random->shift, v->size, words))) &&
              transform_batch(c, &v->trace, v->size, &outputs, &v->batches, &results);
    value_replace(&tree, ok ? tree_with_arrays(c, tree, results.items) : FAILURE);
    tensors_free(&outputs);
    tensors_free(&results);
    return value_ok(tree) ? tree : wrapper_failure(c, v->self);
}

/* The trace's first input is the shift of the random stream. */
static Value trace_first_row(Vmap *v) {
    Ctx *c = v->interp->c;
    Random *random = &v->interp->session.random;
    Tensor *outer = random->shift;
    Tensor *shift = outer ? tensor_retain(outer) : tensor_scalar(c, DT_U64, (Scalar){{0}});
    tensor_replace(&shift, trace_input(c, &v->trace, shift));
    random->shift = shift;
    Value first = shift && tensors_blank(c, &v->batches, 1) ? call_on_row(v, -1) : FAILURE;
    random->shift = outer;
    tensor_release(shift);
    return first;
}

static Value place_axis(Interp *interp, const void *state, const Value *operands) {
    (void)state;
    Value leaf = operands[0];
    int axis;
    if (leaf.kind != V_ARRAY) return value_retain(leaf);
    if (!value_to_axis(interp->c, operands[1], leaf.array, &axis)) return FAILURE;
    return value_array(interp->c, tensor_move_axis(interp->c, leaf.array, 0, axis));
}

static Value call_batched(Interp *interp, Function *self, const Arguments *args) {
    Ctx *c = interp->c;
    Vmap v = {interp, self, args, .size = -1};
    uint64_t counter = interp->session.random.counter;
    Value result = trace_begin(c, &v.trace, false) ? trace_first_row(&v) : FAILURE;
    bool loops =
        value_ok(result) && trace_is_disturbed(&v.trace) && v.size > 0 && !interp->session.check;
    if (value_ok(result) && !loops)
        value_replace(&result, all_at_once(&v, result, interp->session.random.counter - counter));
    trace_end(&v.trace);
    tensors_free(&v.batches);
    if (loops && !interp->noted_vmap_loop)
        session_note(&interp->session,
                     "vmap: the function reads its data or has an effect, so it runs row by row");
    interp->noted_vmap_loop |= loops;
    if (loops) value_replace(&result, row_by_row(&v, result));

    Value out_axes = self->initial[2];
    if (!value_ok(result) || (out_axes.kind == V_INT && out_axes.integer == 0)) return result;
    Mapping each = {interp, "vmap", 2, place_axis, NULL};
    value_replace(&result, map_records(&each, (Value[]){result, out_axes}, MAP_TREES));
    return value_ok(result) ? result : wrapper_failure(c, self);
}

/* A bracketed list of axes is an array by now. */
static Value axes_as_tuple(Ctx *c, Value axes) {
    Shape list;
    if (axes.kind != V_ARRAY || !axes.array->rank) return value_retain(axes);
    return value_to_ints(c, axes, "an axis", &list) ? tuple_of_ints(c, list.dims, (size_t)list.rank)
                                                    : FAILURE;
}

static Value vmap(Ctx *c, const Call *call) {
    static const Wrapper wrapper = {.call = call_batched};
    Value held[] = {call->args[0], axes_as_tuple(c, call->args[1]),
                    axes_as_tuple(c, call->args[2])};
    Call with_tuples = *call;
    with_tuples.args = held;
    Value result = failed(c) ? FAILURE : wrap(c, &with_tuples, &wrapper, COUNT_OF(held));
    value_release(held[1]);
    value_release(held[2]);
    return result;
}

const Builtin vmap_builtins[] = {
    {"vmap", "f, in_axes=0, out_axes=0", vmap, PURE, 0,
     "The function that applies f along an axis of each positional argument, as one batched\n"
     "computation, and stacks the results along `out_axes`. `in_axes` may be a tuple with an item\n"
     "for each argument: an axis, none for one that is shared, or a record or tuple of these.\n"
     "  > vmap(dot, in_axes=(0, none))([[1, 2], [3, 4]], [1, 10])\n"
     "  [21, 43]"},
    {0},
};
