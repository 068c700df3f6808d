#include "lang/array/arguments.h"

#include <inttypes.h>
#include <string.h>

#include "lang/array/array.h"
#include "lang/weak.h"
#include "tensor/trace.h"

static bool find_other_name(const char *name, DType *dtype) {
    const struct {
        const char *name;
        DType dtype;
    } other_names[] = {{"int", DT_I64},
                       {"float", dtype_default(KIND_FLOAT)},
                       {"complex", dtype_default(KIND_COMPLEX)},
                       {"half", DT_F16},
                       {"single", DT_F32},
                       {"double", DT_F64}};
    for (size_t i = 0; i < COUNT_OF(other_names); i++) {
        if (strcmp(name, other_names[i].name) == 0) {
            *dtype = other_names[i].dtype;
            return true;
        }
    }
    return false;
}

static bool dtype_from_string(Ctx *c, const String *s, DType *dtype) {
    const char *name = s->bytes;
    if (s->length == 2 && strchr("iuf", name[0]) && name[1] && strchr("1248", name[1])) {
        refuse(c, ERR_VALUE, "the dtype \"%s\" counts bytes in NumPy, but tns counts bits", name);
        error_hint(c, "for NumPy's \"%s\", write %c%d", name, name[0], 8 * (name[1] - '0'));
        return false;
    }
    return dtype_find(name, s->length, dtype) || find_other_name(name, dtype) ||
           refuse(c, ERR_VALUE, "no dtype is named \"%.40s\"", name);
}

bool value_to_dtype(Ctx *c, Value v, DType *dtype) {
    if (v.kind == V_DTYPE) {
        *dtype = v.dtype;
    } else if (v.kind == V_STRING) {
        if (!dtype_from_string(c, v.string, dtype)) return false;
    } else if (!builtin_name(v) || !find_other_name(builtin_name(v), dtype)) {
        return refuse(c, ERR_TYPE, "expected a dtype such as f32, not %s", value_type(v).text);
    }
    return true;
}

bool check_rank(Ctx *c, int64_t rank) {
    return rank <= MAX_RANK ||
           refuse(c, ERR_LIMIT, "rank %" PRId64 " is above the limit of %d", rank, MAX_RANK);
}

static bool vector_to_ints(Ctx *c, Tensor *t, const char *what, Shape *list) {
    if (!check_rank(c, t->dims[0])) return false;
    bool ok = true;
    while (ok && list->rank < t->dims[0]) {
        Value item = array_row(c, t, list->rank);
        ok = value_ok(item) && value_to_int(c, item, what, &list->dims[list->rank++]);
        value_release(item);
    }
    return ok;
}

bool value_to_ints(Ctx *c, Value v, const char *what, Shape *list) {
    list->rank = 0;
    if (v.kind == V_TUPLE) {
        if (!check_rank(c, (int64_t)v.tuple->count)) return false;
        for (size_t i = 0; i < v.tuple->count; i++)
            if (!value_to_int(c, v.tuple->items[i], what, &list->dims[list->rank++])) return false;
        return true;
    }
    if (v.kind == V_RANGE || (v.kind == V_ARRAY && v.array->rank == 1)) {
        Tensor *vector = value_to_tensor(c, v);
        bool ok = vector && vector_to_ints(c, vector, what, list);
        tensor_release(vector);
        return ok;
    }
    return value_to_int(c, v, what, &list->dims[list->rank++]);
}

bool value_to_shape(Ctx *c, Value v, Shape *shape) {
    if (!value_to_ints(c, v, "a size", shape)) return false;
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] < 0)
            return refuse(c, ERR_SHAPE, "the size %" PRId64 " is negative", shape->dims[i]);
    return true;
}

/* Counts `*axis` from the front of an array like `t` that has `rank` axes. */
static bool normalize_axis(Ctx *c, const Tensor *t, int rank, int64_t *axis) {
    if (*axis < -rank || *axis >= rank)
        return refuse(c, ERR_INDEX, "axis %" PRId64 " is out of range for %s%s", *axis,
                      t->rank ? "" : "a scalar ", tensor_type(t).text);
    if (*axis < 0) *axis += rank;
    return true;
}

bool value_to_axis(Ctx *c, Value v, const Tensor *t, int *axis) {
    int64_t given;
    if (!value_to_int(c, v, "the axis", &given) || !normalize_axis(c, t, t->rank, &given))
        return false;
    *axis = (int)given;
    return true;
}

bool value_to_axis_list(Ctx *c, Value v, const Tensor *t, int rank, Shape *list) {
    if (!check_rank(c, rank)) return false;
    if (value_is_none(v) || (rank == 0 && v.kind == V_INT && (v.integer == 0 || v.integer == -1))) {
        for (list->rank = 0; list->rank < rank; list->rank++) list->dims[list->rank] = list->rank;
        return true;
    }
    if (!value_to_ints(c, v, "an axis", list)) return false;
    Axes seen = 0;
    for (int i = 0; i < list->rank; i++) {
        if (!normalize_axis(c, t, rank, &list->dims[i])) return false;
        int axis = (int)list->dims[i];
        if (has_axis(seen, axis))
            return refuse(c, ERR_VALUE, "axis %d of %s is given twice", axis, tensor_type(t).text);
        seen |= (Axes)1 << axis;
    }
    return true;
}

bool value_to_axes(Ctx *c, Value v, const Tensor *t, Axes *axes) {
    Shape list;
    if (!value_to_axis_list(c, v, t, t->rank, &list)) return false;
    *axes = 0;
    for (int i = 0; i < list.rank; i++) *axes |= (Axes)1 << list.dims[i];
    return true;
}

/* For the library. Each gives weak numbers. */

static Value list_value(Ctx *c, const Shape *list) {
    return tuple_of_ints(c, list->dims, (size_t)list->rank);
}

static Value number(Ctx *c, const Call *call) {
    Value v = call->args[0];
    if (v.kind == V_ARRAY && !trace_may_drop(c, v.array, call->args[1].string->bytes))
        return FAILURE;
    return weak_from_value(c, v, call->args[1].string->bytes);
}

static Value integer(Ctx *c, const Call *call) {
    Value v = call->args[0];
    const char *what = call->args[1].string->bytes;
    if (v.kind == V_WIDE || (v.kind == V_ARRAY && v.array->rank == 0 && v.array->dtype == DT_U64))
        return weak_from_value(c, v, what);
    int64_t i;
    return value_to_int(c, v, what, &i) ? value_int(i) : FAILURE;
}

static Value integers(Ctx *c, const Call *call) {
    Shape list;
    if (!value_to_ints(c, call->args[0], call->args[1].string->bytes, &list)) return FAILURE;
    return list_value(c, &list);
}

static Value sizes(Ctx *c, const Call *call) {
    Shape list;
    return value_to_shape(c, call->args[0], &list) ? list_value(c, &list) : FAILURE;
}

static Value one_axis(Ctx *c, const Call *call) {
    Tensor *t = value_to_tensor(c, call->args[1]);
    int found;
    bool ok = t && value_to_axis(c, call->args[0], t, &found);
    tensor_release(t);
    return ok ? value_int(found) : FAILURE;
}

static Value several_axes(Ctx *c, const Call *call) {
    Tensor *t = value_to_tensor(c, call->args[1]);
    Shape list;
    bool ok =
        t && value_to_axis_list(c, call->args[0], t, t->rank + (int)call->args[2].integer, &list);
    tensor_release(t);
    return ok ? list_value(c, &list) : FAILURE;
}

const Builtin argument_builtins[] = {
    {"_number", "v, what", number, PURE, 0, "One number, computed now."},
    {"_integer", "v, what", integer, PURE, 0, "One integer, computed now."},
    {"_integers", "v, what", integers, PURE, 0, "An integer or a short list of them, as a tuple."},
    {"_shape", "v", sizes, PURE, 0, "Sizes, as a tuple."},
    {"_axis", "axis, x", one_axis, PURE, 0, "One axis of x, counted from the front."},
    {"_axes", "axis, x, added=0", several_axes, PURE, 0,
     "Distinct axes of x, once it has `added` more."},
    {0},
};
