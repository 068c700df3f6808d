/* make.c: the built-ins that make arrays and convert them. */
#include "lang/array/arguments.h"
#include "lang/array/array.h"

static Value array(Ctx *c, const Call *call) {
    return value_array(c, value_to_tensor(c, call->args[0]));
}

static Value cast(Ctx *c, const Call *call) {
    DType dtype;
    return value_to_dtype(c, call->args[1], &dtype) ? array_cast(c, call->args[0], dtype) : FAILURE;
}

static Value fit(Ctx *c, const Call *call) {
    DType dtype;
    if (!value_to_dtype(c, call->args[1], &dtype)) return FAILURE;
    return value_array(c, value_to_tensor_of(c, call->args[0], dtype));
}

static Value bitcast(Ctx *c, const Call *call) {
    DType dtype;
    if (!value_to_dtype(c, call->args[1], &dtype)) return FAILURE;
    Tensor *t = value_to_tensor(c, call->args[0]);
    return finish(c, t, tensor_bitcast(c, t, dtype));
}

static Value iota(Ctx *c, const Call *call) {
    Shape shape;
    if (!value_to_shape(c, call->args[0], &shape)) return FAILURE;
    return value_array(c, tensor_iota(c, &shape));
}

const Builtin make_builtins[] = {
    {"_array", "x", array, PURE, 0, "x as an array."},
    {"_cast", "x, dtype", cast, PURE, 0, "x converted; integers wrap."},
    {"_fit", "x, dtype", fit, PURE, 0, "x converted; a weak integer must fit."},
    {"_bitcast", "x, dtype", bitcast, PURE, 0, "The bytes of x."},
    {"_iota", "shape", iota, PURE, 0, "0, 1, 2, ... in row-major order."},
    {0},
};
