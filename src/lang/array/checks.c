/* checks.c: the argument readers, for the library. Each gives weak numbers or an error. */
#include "lang/array/arguments.h"
#include "lang/array/array.h"
#include "lang/weak.h"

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

static Value shape(Ctx *c, const Call *call) {
    Shape list;
    return value_to_shape(c, call->args[0], &list) ? list_value(c, &list) : FAILURE;
}

static Value axis(Ctx *c, const Call *call) {
    Tensor *t = value_to_tensor(c, call->args[1]);
    int found;
    bool ok = t && value_to_axis(c, call->args[0], t, &found);
    tensor_release(t);
    return ok ? value_int(found) : FAILURE;
}

static Value axes(Ctx *c, const Call *call) {
    Tensor *t = value_to_tensor(c, call->args[1]);
    Shape list;
    bool ok =
        t && value_to_axis_list(c, call->args[0], t, t->rank + (int)call->args[2].integer, &list);
    tensor_release(t);
    return ok ? list_value(c, &list) : FAILURE;
}

const Builtin check_builtins[] = {
    {"_number", "v, what", number, PURE, 0, "One number, computed now."},
    {"_integer", "v, what", integer, PURE, 0, "One integer, computed now."},
    {"_integers", "v, what", integers, PURE, 0, "An integer or a short list of them, as a tuple."},
    {"_shape", "v", shape, PURE, 0, "Sizes, as a tuple."},
    {"_axis", "axis, x", axis, PURE, 0, "One axis of x, counted from the front."},
    {"_axes", "axis, x, added=0", axes, PURE, 0, "Distinct axes of x, once it has `added` more."},
    {0},
};
