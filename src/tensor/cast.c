/* cast.c: conversions and reinterpretations.
 * Devices convert between real compute types, between complex types, between a storage type and
 * its compute type, from f64 to f16, and from f32 and f64 to the 4-bit integers. Any other cast is
 * a chain of those. */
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

/* Whether a cast to a storage type would round twice, or wrap, by way of its compute type. */
static bool must_be_direct(DType from, DType to) {
    return dtype_is_integer(to) ? dtype_is_inexact(from) : from == DT_F64 && to == DT_F16;
}

Tensor *tensor_cast(Ctx *c, Tensor *t, DType dtype) {
    if (!t || t->dtype == dtype) return tensor_retain(t);
    Shape shape = tensor_shape(t);
    if (node_is_fixed(t))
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
    if (dtype != compute && from != compute && !must_be_direct(from, dtype))
        return cast_onward(c, tensor_cast(c, t, compute), dtype);

    return trace_node(c, node_new(c, NODE_CAST, dtype, &shape, &t, 1, NULL));
}

static Tensor *bitcast_node(Ctx *c, Tensor *t, DType dtype, const Shape *shape) {
    return trace_node(c, node_new(c, NODE_BITCAST, dtype, shape, &t, 1, NULL));
}

static Tensor *flattened(Ctx *c, Tensor *t) {
    return t ? tensor_reshape(c, t, &(Shape){1, {t->size}}) : NULL;
}

Tensor *tensor_pack(Ctx *c, Tensor *t) {
    if (!t) return NULL;
    int per_byte = 8 / dtypes[t->dtype].bits;
    if (node_shows_bytes(t)) {
        int64_t first = t->kind == NODE_VIEW ? t->region.offset / per_byte : 0;
        return tensor_slice(c, node_base(t)->inputs[0], 0, first, t->size / per_byte, 1);
    }
    Shape shape = {1, {(int64_t)dtype_bytes(t->dtype, t->size)}};
    Shape spare = {1, {shape.dims[0] * per_byte - t->size}};
    Tensor *parts[] = {flattened(c, t), tensor_full(c, t->dtype, &spare, (Scalar){{0}})};
    Tensor *bytes = tensor_concat(c, parts, spare.dims[0] ? 2 : 1, 0);
    if (bytes) tensor_replace(&bytes, bitcast_node(c, bytes, DT_U8, &shape));
    tensor_release(parts[0]);
    tensor_release(parts[1]);
    return bytes;
}

Tensor *tensor_unpack(Ctx *c, Tensor *bytes, DType dtype, const Shape *shape) {
    Tensor *t = flattened(c, bytes);
    if (!t) return NULL;
    tensor_replace(&t, bitcast_node(c, t, dtype, &(Shape){1, {t->size * 8 / dtypes[dtype].bits}}));
    Layout layout = layout_dense(shape);
    tensor_replace(&t, tensor_view(c, t, &layout));
    return t;
}

/* A change of width to or from a packed type goes by way of bytes. */
static Tensor *repack(Ctx *c, Tensor *t, DType dtype, const Shape *shape) {
    Tensor *result = dtype_is_packed(t->dtype) ? tensor_pack(c, t) : flattened(c, t);
    tensor_replace(&result, tensor_bitcast(c, result, dtype_is_packed(dtype) ? DT_U8 : dtype));
    tensor_replace(&result, dtype_is_packed(dtype) ? tensor_unpack(c, result, dtype, shape)
                                                   : tensor_reshape(c, result, shape));
    return result;
}

Tensor *tensor_bitcast(Ctx *c, Tensor *t, DType dtype) {
    if (!t || t->dtype == dtype) return tensor_retain(t);
    if (!trace_may_drop(c, t, "a view of the bits")) return NULL;
    Shape shape = tensor_shape(t);
    int64_t from = dtypes[t->dtype].bits, to = dtypes[dtype].bits;
    if (from != to) {
        int64_t *last = &shape.dims[t->rank ? t->rank - 1 : 0];
        if (!t->rank || (from < to && *last % (to / from)))
            return fail(c, ERR_SHAPE,
                        "cannot bitcast %s to %s: it has no last axis that is a whole number of %s",
                        tensor_type(t).text, dtype_name(dtype), dtype_name(dtype));
        if (from < to) *last /= to / from;
        if ((from > to && __builtin_mul_overflow(*last, from / to, last)) || shape_size(&shape) < 0)
            return fail(c, ERR_LIMIT, "cannot bitcast %s to %s: the result is too large",
                        tensor_type(t).text, dtype_name(dtype));
    }
    if (dtype == DT_BOOL) return cast_onward(c, tensor_bitcast(c, t, DT_U8), dtype);
    if (from != to && (from < 8 || to < 8)) return repack(c, t, dtype, &shape);
    if (t->kind == NODE_DATA && !node_is_traced(t) && !t->site)
        return tensor_from_buffer(c, dtype, &shape, t->buffer);
    return bitcast_node(c, t, dtype, &shape);
}
