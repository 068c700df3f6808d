/* weak.c: weak numbers to and from other things. Their arithmetic is in weak_apply.c. */
#include "lang/weak.h"

#include <string.h>

#include "lang/comparison.h"
#include "lang/sparse.h"
#include "plan/engine.h"
#include "tensor/trace.h"

bool weak_truth(Value v) { return weak_real(v) != 0 || weak_imag(v) != 0; }

Value weak_from_scalar(Ctx *c, DType dtype, Scalar s) {
    switch (dtype_kind(dtype)) {
    case KIND_BOOL: return value_bool(s.u8);
    case KIND_UNSIGNED: return value_integer(c, (uint64_t)scalar_to_int(dtype, s));
    case KIND_SIGNED: return value_int(scalar_to_int(dtype, s));
    case KIND_FLOAT: return value_float(scalar_to_double(dtype, s));
    default: return value_complex(c, scalar_to_double(dtype, s), scalar_imag(dtype, s));
    }
}

Value weak_from_value(Ctx *c, Value v, const char *what) {
    if (value_is_weak(v)) return value_retain(v);
    if (v.kind != V_ARRAY || v.array->size != 1) {
        fail(c, ERR_TYPE, "%s must be a number, not %s", what, value_type(v).text);
        hint_at_dense(c, v);
        return FAILURE;
    }
    Scalar element;
    if (!tensor_item(c, v.array, &element)) return FAILURE;
    return weak_from_scalar(c, v.array->dtype, element);
}

bool value_to_int(Ctx *c, Value v, const char *what, int64_t *result) {
    bool is_element = v.kind == V_ARRAY && !v.array->rank && !dtype_is_inexact(v.array->dtype);
    if (!is_element && !weak_is_integer(v))
        return refuse(c, ERR_TYPE, "%s must be an integer, not %s", what, value_type(v).text);
    Value number = weak_from_value(c, v, what);
    if (number.kind == V_WIDE) {
        refuse(c, ERR_VALUE, "%s is %s, which does not fit in 64 bits", what,
               integer_text(number.wide->value).text);
        value_replace(&number, FAILURE);
    }
    *result = number.integer;
    return value_ok(number);
}

bool value_to_double(Ctx *c, Value v, const char *what, double *result) {
    if (v.kind == V_ARRAY && !trace_may_drop(c, v.array, "a plain number")) return false;
    Value number = weak_from_value(c, v, what);
    if (!value_ok(number)) return false;
    *result = weak_real(number);
    value_release(number);
    return number.kind != V_COMPLEX ||
           refuse(c, ERR_TYPE, "%s must be a real number, not %s", what, value_type(v).text);
}

bool value_to_bool(Ctx *c, Value v, bool *result) {
    switch (v.kind) {
    case V_NONE: *result = false; return true;
    case V_STRING: *result = v.string->length > 0; return true;
    case V_TUPLE: *result = v.tuple->count > 0; return true;
    case V_RANGE: *result = v.range->count > 0; return true;
    case V_SPARSE: return refuse_sparse(c, "take the truth of", v);
    default: break;
    }
    if (!value_is_weak(v) && (v.kind != V_ARRAY || v.array->size != 1)) {
        refuse(c, ERR_TYPE, "a condition must have one element, but this is %s",
               value_type(v).text);
        if (v.kind == V_ARRAY) error_hint(c, "use any(c) or all(c); where(c, a, b) picks elements");
        if (value_is_comparison(v))
            error_hint(c, "each row has the field agree; assert(c) and --test ask it of them all");
        if (v.kind == V_RECORD)
            error_hint(c, "all(values(r)) tests every field; len(r) counts them");
        return false;
    }
    Value number = weak_from_value(c, v, "a condition");
    if (!value_ok(number)) return false;
    *result = weak_truth(number);
    value_release(number);
    return true;
}

IntegerText integer_text(Int128 i) {
    IntegerText result;
    char *end = result.text + sizeof result.text, *at = end;
    UInt128 rest = i < 0 ? -(UInt128)i : (UInt128)i;
    *--at = '\0';
    do *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (i < 0) *--at = '-';
    memmove(result.text, at, (size_t)(end - at));
    return result;
}
