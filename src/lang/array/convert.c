/* convert.c: from the values that stand for arrays to tensors. */
#include "lang/array/array.h"
#include "lang/sparse.h"
#include "lang/weak.h"

bool weak_fits(Value v, DType dtype) {
    if (!weak_is_integer(v) || !dtype_is_integer(dtype)) return true;
    Int128 i = weak_integer(v), count = (Int128)1 << dtypes[dtype].bits;
    Int128 lowest = dtype_kind(dtype) == KIND_SIGNED ? -count / 2 : 0;
    return i >= lowest && i < lowest + count;
}

DType weak_dtype(Value v) {
    return v.kind == V_WIDE && weak_fits(v, DT_U64) ? DT_U64 : dtype_default(weak_kind(v));
}

Scalar weak_to_scalar(Value v, DType dtype) {
    if (weak_is_integer(v) && (v.kind != V_WIDE || dtype_is_integer(dtype)))
        return scalar_from_int(dtype, (int64_t)(uint64_t)weak_integer(v));
    return scalar_from_complex(dtype, weak_real(v), weak_imag(v));
}

Tensor *value_to_tensor_of(Ctx *c, Value v, DType dtype) {
    if (!value_is_weak(v)) {
        Tensor *t = value_to_tensor(c, v);
        tensor_replace(&t, tensor_cast(c, t, dtype));
        return t;
    }
    if (!weak_fits(v, dtype))
        return fail(c, ERR_VALUE, "the integer %s does not fit %s",
                    integer_text(weak_integer(v)).text, dtype_name(dtype));
    if (v.kind == V_COMPLEX && dtype_kind(dtype) != KIND_COMPLEX && dtype_kind(dtype) != KIND_BOOL)
        return fail(c, ERR_TYPE, "a complex number does not fit %s", dtype_name(dtype));
    return tensor_scalar(c, dtype, weak_to_scalar(v, dtype));
}

Tensor *with_number(Ctx *c, Op op, Tensor *t, Value number) {
    if (!t) return NULL;
    Tensor *operand = tensor_scalar(c, t->dtype, weak_to_scalar(number, t->dtype));
    tensor_replace(&t, tensor_binary(c, op, t, operand));
    tensor_release(operand);
    return t;
}

static Tensor *range_to_tensor(Ctx *c, const Range *range) {
    Tensor *t = tensor_iota(c, &(Shape){1, {range->count}});
    if (range->step != 1) t = with_number(c, OP_multiply, t, value_int(range->step));
    return range->start ? with_number(c, OP_add, t, value_int(range->start)) : t;
}

Tensor *value_to_tensor(Ctx *c, Value v) {
    if (value_is_weak(v)) return value_to_tensor_of(c, v, weak_dtype(v));
    switch (v.kind) {
    case V_ARRAY: return tensor_retain(v.array);
    case V_RANGE: return range_to_tensor(c, v.range);
    case V_TUPLE: return stack_values(c, v.tuple->items, v.tuple->count);
    default: break;
    }
    fail(c, ERR_TYPE, "expected an array, not %s", value_type(v).text);
    hint_at_dense(c, v);
    return NULL;
}

Value array_cast(Ctx *c, Value v, DType dtype) {
    return value_array(c, value_is_weak(v) ? tensor_scalar(c, dtype, weak_to_scalar(v, dtype))
                                           : value_to_tensor_of(c, v, dtype));
}
