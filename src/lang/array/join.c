/* join.c: arrays made of other arrays: bracketed lists, stacked tuples, concat and append. */
#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "lang/array/arguments.h"
#include "lang/array/array.h"
#include "lang/array/element.h"
#include "lang/weak.h"

typedef Tensor *MakePart(Ctx *c, Value v);

/* Check failed(c) afterwards, and call free_parts either way. */
static Tensor **make_parts(Ctx *c, const Value *items, size_t count, MakePart *make_part) {
    if (count > INT_MAX) return fail(c, ERR_LIMIT, "cannot join more than %d arrays", INT_MAX);
    Tensor **parts = mem_zeroed(c, count, sizeof(Tensor *));
    for (size_t i = 0; parts && i < count && !failed(c); i++) parts[i] = make_part(c, items[i]);
    return parts;
}

static void free_parts(Tensor **parts, size_t count) {
    for (size_t i = 0; parts && i < count; i++) tensor_release(parts[i]);
    mem_free(parts);
}

Shape row_shape(const Tensor *t) {
    Shape shape = {t->rank - 1, {0}};
    memcpy(shape.dims, t->dims + 1, (size_t)shape.rank * sizeof *shape.dims);
    return shape;
}

/* `t` under a new first axis. Takes `t`. */
static Tensor *as_one_row(Ctx *c, Tensor *t) {
    if (!t) return NULL;
    Shape shape = {t->rank + 1, {1}};
    bool fits = check_rank(c, shape.rank);
    for (int i = 0; fits && i < t->rank; i++) shape.dims[i + 1] = t->dims[i];
    tensor_replace(&t, fits ? tensor_reshape(c, t, &shape) : NULL);
    return t;
}

static Tensor *value_to_row(Ctx *c, Value v) { return as_one_row(c, value_to_tensor(c, v)); }

static bool is_known_number(Value v) { return value_is_weak(v) || is_known_scalar(v); }

/* As NumPy picks it, except that integers which all fit u64 stay exact. */
static DType dtype_of_numbers(const Value *items, size_t count) {
    DType dtype = count ? DT_BIT : dtype_default(KIND_FLOAT); /* bit yields to any other type */
    bool all_fit_u64 = true;
    for (size_t i = 0; i < count; i++) {
        bool weak = value_is_weak(items[i]);
        dtype = dtype_promote(dtype, weak ? weak_dtype(items[i]) : items[i].array->dtype);
        all_fit_u64 &= weak && weak_is_integer(items[i]) && weak_fits(items[i], DT_U64);
    }
    return count && all_fit_u64 && dtype_is_inexact(dtype) ? DT_U64 : dtype;
}

static Tensor *stack_numbers(Ctx *c, const Value *items, size_t count) {
    DType dtype = dtype_of_numbers(items, count);
    for (size_t i = 0; i < count; i++)
        if (items[i].kind == V_WIDE && !weak_fits(items[i], dtype))
            return value_to_tensor_of(c, items[i], dtype); /* which refuses it */
    void *elements;
    Tensor *t = tensor_new(c, dtype, &(Shape){1, {(int64_t)count}}, &elements);
    for (size_t i = 0, size = dtype_size(dtype); t && i < count; i++) {
        Value v = items[i];
        Scalar s = value_is_weak(v) ? weak_to_scalar(v, dtype)
                                    : scalar_cast(v.array->dtype, dtype, v.array->value);
        memcpy((char *)elements + i * size, &s, size);
    }
    return t;
}

static bool rows_match(Ctx *c, Tensor *const *rows, size_t count) {
    Shape first = row_shape(rows[0]);
    for (size_t i = 1; i < count; i++) {
        Shape other = row_shape(rows[i]);
        if (!shape_equal(&first, &other))
            return refuse(c, ERR_SHAPE, "cannot stack %s and %s: the shapes differ",
                          type_text(rows[0]->dtype, &first).text,
                          type_text(rows[i]->dtype, &other).text);
    }
    return true;
}

Tensor *stack_values(Ctx *c, const Value *items, size_t count) {
    size_t numbers = 0;
    while (numbers < count && is_known_number(items[numbers])) numbers++;
    if (numbers == count) return stack_numbers(c, items, count);

    Tensor **rows = make_parts(c, items, count, value_to_row), *t = NULL;
    if (!failed(c) && rows_match(c, rows, count)) t = tensor_concat(c, rows, (int)count, 0);
    free_parts(rows, count);
    return t;
}

Value array_from_list(Ctx *c, const Value *items, size_t count) {
    Shape first = numeric_shape(count ? items[0] : NONE);
    for (size_t i = 0; i < count; i++) {
        Shape other = numeric_shape(items[i]);
        if (!value_is_numeric(items[i]) || !shape_equal(&first, &other))
            return tuple_of(c, items, count);
    }
    return value_array(c, stack_values(c, items, count));
}

Value array_append(Ctx *c, Tensor *t, Value v) {
    if (tensor_is_empty_list(t)) return array_from_list(c, &v, 1);
    if (t->rank == 0)
        return fail_value(c, ERR_SHAPE, "cannot add a row to a scalar %s", tensor_type(t).text);

    Tensor *row = value_is_weak(v)
                      ? value_to_tensor_of(c, v, dtype_promote_weak(t->dtype, weak_kind(v)))
                      : value_to_tensor(c, v);
    if (!row) return FAILURE;
    Shape shape = tensor_shape(row), wanted = row_shape(t);
    if (!shape_equal(&shape, &wanted)) {
        fail(c, ERR_SHAPE, "%s is not shaped like a row of %s", tensor_type(row).text,
             tensor_type(t).text);
        if (row->rank == t->rank) error_hint(c, "concat((a, b)) joins two arrays");
        return finish(c, row, NULL);
    }
    row = as_one_row(c, row);
    return finish(c, row, tensor_concat(c, (Tensor *[]){t, row}, 2, 0));
}

static Value concat(Ctx *c, const Call *call) {
    const Tuple *arrays = call->args[0].tuple;
    if (arrays->count == 0) return fail_value(c, ERR_VALUE, "there are no arrays to join");
    Tensor **parts = make_parts(c, arrays->items, arrays->count, value_to_tensor), *t = NULL;
    int axis;
    if (!failed(c) && value_to_axis(c, call->args[1], parts[0], &axis))
        t = tensor_concat(c, parts, (int)arrays->count, axis);
    free_parts(parts, arrays->count);
    return value_array(c, t);
}

/* Whether `t` is a bracketed list whose rows have yet to be copied into it. */
static bool is_pending_stack(const Tensor *t) {
    bool stacked = t->kind == NODE_CONCAT && t->axis == 0;
    for (int i = 0; stacked && i < t->input_count; i++) stacked = t->inputs[i]->dims[0] == 1;
    return stacked;
}

/* Takes `[a, b]` apart again, so that concat([a, b], axis=1) copies each element only once. */
static Value unlist(Ctx *c, const Call *call) {
    Value v = call->args[0];
    if (v.kind != V_ARRAY || !is_pending_stack(v.array)) return value_retain(v);
    Shape shape = row_shape(v.array);
    Value rows = tuple_new(c, (size_t)v.array->input_count);
    for (int i = 0; value_ok(rows) && i < v.array->input_count; i++) {
        Value row = value_array(c, tensor_reshape(c, v.array->inputs[i], &shape));
        if (!tuple_set(c, rows.tuple, (size_t)i, row)) value_replace(&rows, FAILURE);
    }
    return rows;
}

const Builtin join_builtins[] = {
    {"_concat", "arrays, axis", concat, PURE, 0, "Joins a tuple of arrays along an axis."},
    {"_unlist", "arrays", unlist, PURE, 0, "A sequence as a tuple, where that saves a copy."},
    {0},
};
