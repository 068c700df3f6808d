/* types.c: what the library may ask about types.
 * Wherever these want a dtype, an array or a number stands for its own. */
#include "lang/array/arguments.h"
#include "lang/array/array.h"
#include "lang/weak.h"

static bool dtype_of(Ctx *c, Value v, DType *dtype) {
    if (value_is_weak(v)) {
        *dtype = weak_dtype(v);
        return true;
    }
    if (!value_is_array_like(v) && v.kind != V_SPARSE) return value_to_dtype(c, v, dtype);
    Tensor *t = value_to_tensor(c, v);
    if (!t) return false;
    *dtype = t->dtype;
    tensor_release(t);
    return true;
}

static Value promoted_type(Ctx *c, const Call *call) {
    const Tuple *operands = call->args[0].tuple;
    DType promoted = DT_BOOL, dtype;
    bool first = true;
    Kind weakest = KIND_BOOL;
    for (size_t i = 0; i < operands->count; i++) {
        Value v = operands->items[i];
        if (value_is_weak(v)) {
            if (weak_kind(v) > weakest) weakest = weak_kind(v);
        } else {
            if (!dtype_of(c, v, &dtype)) return FAILURE;
            promoted = first ? dtype : dtype_promote(promoted, dtype);
            first = false;
        }
    }
    return value_dtype(dtype_promote_weak(promoted, weakest));
}

enum { ITSELF, INEXACT, COMPUTE, STANDARD, REAL, WORD };

static Value related_type(Ctx *c, const Call *call) {
    DType dtype;
    if (!dtype_of(c, call->args[0], &dtype)) return FAILURE;
    switch (call->builtin->data) {
    case INEXACT: return value_dtype(dtype_inexact(dtype));
    case COMPUTE: return value_dtype(dtypes[dtype].compute);
    case STANDARD: return value_dtype(dtype_standard(dtype));
    case REAL: return value_dtype(dtype_real(dtype));
    case WORD:
        return value_dtype(dtypes[dtype].bits == 4 ? DT_U4 : dtype_of_bits(dtype_size(dtype)));
    default: return value_dtype(dtype);
    }
}

/* `data` has a bit for each Kind. */
static Value has_kind(Ctx *c, const Call *call) {
    DType dtype;
    if (!dtype_of(c, call->args[0], &dtype)) return FAILURE;
    return value_bool(call->builtin->data >> dtype_kind(dtype) & 1);
}

static Value bit_counts(Ctx *c, const Call *call) {
    DType dtype;
    if (!dtype_of(c, call->args[0], &dtype)) return FAILURE;
    const DTypeInfo *info = &dtypes[dtype];
    return tuple_of_ints(c, (int64_t[]){info->bits, info->mantissa_bits, info->exponent_bits}, 3);
}

static Value describe(Ctx *c, const Call *call) {
    return value_c_string(c, value_type(call->args[0]).text);
}

/* `data` has a bit for each ValueKind. */
static Value all_are(Ctx *c, const Call *call) {
    (void)c;
    const Tuple *values = call->args[0].tuple;
    bool all = true;
    for (size_t i = 0; i < values->count; i++)
        all &= call->builtin->data >> values->items[i].kind & 1;
    return value_bool(all);
}

enum {
    INTEGERS = 1 << KIND_UNSIGNED | 1 << KIND_SIGNED,
    FLOATS_AND_COMPLEX = 1 << KIND_FLOAT | 1 << KIND_COMPLEX,
    WEAK_NUMBERS = 1 << V_BOOL | 1 << V_INT | 1 << V_WIDE | 1 << V_FLOAT | 1 << V_COMPLEX,
    DTYPE_NAMES = 1 << V_DTYPE | 1 << V_STRING | 1 << V_FUNCTION,
};

const Builtin type_builtins[] = {
    {"_promoted_type", "operands", promoted_type, PURE, 0, "What a tuple of operands promotes to."},
    {"_dtype", "t", related_type, PURE, ITSELF, "The dtype that t names or has."},
    {"_inexact_type", "t", related_type, PURE, INEXACT, "The type of sqrt(t)."},
    {"_compute_type", "t", related_type, PURE, COMPUTE, "The type that arithmetic on t works in."},
    {"_standard_type", "t", related_type, PURE, STANDARD,
     "t if NumPy has it, else its compute type."},
    {"_real_type", "t", related_type, PURE, REAL, "The type of real(t)."},
    {"_word_type", "t", related_type, PURE, WORD, "The unsigned type as wide as t."},
    {"_is_integer", "t", has_kind, PURE, INTEGERS, "Whether t is an integer type."},
    {"_is_signed", "t", has_kind, PURE, 1 << KIND_SIGNED, "Whether t is a signed integer type."},
    {"_is_inexact", "t", has_kind, PURE, FLOATS_AND_COMPLEX, "Whether t is float or complex."},
    {"_is_complex", "t", has_kind, PURE, 1 << KIND_COMPLEX, "Whether t is complex."},
    {"_bit_counts", "t", bit_counts, PURE, 0, "The bits of t, of its mantissa and its exponent."},
    {"_describe", "v", describe, PURE, 0, "The type of any value, for a message."},
    {"_is_weak", "*values", all_are, PURE, WEAK_NUMBERS, "Whether all are weak numbers."},
    {"_is_numeric", "*values", all_are, PURE, WEAK_NUMBERS | 1 << V_ARRAY | 1 << V_RANGE,
     "Whether all are numbers, arrays or ranges."},
    {"_is_tuple", "*values", all_are, PURE, 1 << V_TUPLE, "Whether all are tuples."},
    {"_is_string", "*values", all_are, PURE, 1 << V_STRING, "Whether all are strings."},
    {"_is_record", "*values", all_are, PURE, 1 << V_RECORD, "Whether all are records."},
    {"_is_sparse", "*values", all_are, PURE, 1 << V_SPARSE, "Whether all are sparse matrices."},
    {"_names_dtype", "*values", all_are, PURE, DTYPE_NAMES, "Whether all could name dtypes."},
    {0},
};
