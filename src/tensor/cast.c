/* cast.c: conversions and reinterpretations.
 * Devices convert between real compute types, between complex types, from a storage type to its
 * compute type, and back from f32 or f64. Any other cast is a chain of those. */
#include "tensor/node.h"

static Tensor *cast_onward(Ctx *c, Tensor *owned, DType dtype) {
    tensor_replace(&owned, tensor_cast(c, owned, dtype));
    return owned;
}

/* op(t, 0), both in the given type. */
static Tensor *with_zero(Ctx *c, Op op, Tensor *t, DType dtype) {
    Tensor *result = tensor_cast(c, t, dtype), *zero = tensor_scalar(c, dtype, (Scalar){{0}});
    tensor_replace(&result, tensor_binary(c, op, result, zero));
    tensor_release(zero);
    return result;
}

Tensor *tensor_cast(Ctx *c, Tensor *t, DType dtype) {
    if (!t || t->dtype == dtype) return tensor_retain(t);
    Shape shape = tensor_shape(t);
    if (t->kind == NODE_CONSTANT)
        return tensor_full(c, dtype, &shape, scalar_cast(t->dtype, dtype, t->value));

    DType from = t->dtype, from_compute = dtypes[from].compute, compute = dtypes[dtype].compute;
    bool from_complex = dtype_kind(from) == KIND_COMPLEX;
    if (from != from_compute && dtype != from_compute)
        return cast_onward(c, tensor_cast(c, t, from_compute), dtype);
    if (from_complex && compute == DT_BOOL)
        return cast_onward(c, with_zero(c, OP_not_equal, t, from), dtype);
    if (from_complex && dtype_kind(dtype) != KIND_COMPLEX)
        return cast_onward(c, tensor_unary(c, OP_real, t), dtype);
    if (!from_complex && dtype_kind(dtype) == KIND_COMPLEX)
        return with_zero(c, OP_complex, t, dtype_real(dtype));
    if (dtype != compute && from != compute && from != DT_F64)
        return cast_onward(c, tensor_cast(c, t, compute), dtype);

    return node_new(c, NODE_CAST, dtype, &shape, &t, 1, NULL);
}

Tensor *tensor_bitcast(Ctx *c, Tensor *t, DType dtype) {
    if (!t || t->dtype == dtype) return tensor_retain(t);
    if (dtype == DT_BOOL) return cast_onward(c, tensor_bitcast(c, t, DT_U8), dtype);
    Shape shape = tensor_shape(t);
    int64_t from = (int64_t)dtype_size(t->dtype), to = (int64_t)dtype_size(dtype);
    if (from != to) {
        if (!t->rank || t->dims[t->rank - 1] * from % to)
            return fail(c, ERR_SHAPE,
                        "cannot bitcast %s to %s: it has no last axis that is a whole number of %s",
                        tensor_type(t).text, dtype_name(dtype), dtype_name(dtype));
        shape.dims[t->rank - 1] = t->dims[t->rank - 1] * from / to;
    }
    if (t->kind == NODE_DATA) return tensor_from_buffer(c, dtype, &shape, t->buffer);
    return node_new(c, NODE_BITCAST, dtype, &shape, &t, 1, NULL);
}
