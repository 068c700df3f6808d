/* scalar.c: single elements, converted exactly as the cast loops convert arrays. */
#include "tensor/convert.h"
#include "tensor/dtype.h"

Scalar scalar_load(DType t, const void *element) {
    Scalar s = {{0}};
    switch (dtype_size(t)) { /* constant sizes compile to single moves */
    case 8: memcpy(s.bytes, element, 8); break;
    case 4: memcpy(s.bytes, element, 4); break;
    default: memcpy(s.bytes, element, dtype_size(t));
    }
    return s;
}

/* A wide integer goes to these as a float: by way of a double it would round once more. */
static bool computes_in_single(DType t) { return dtype_real(dtypes[t].compute) == DT_F32; }

Scalar scalar_from_int(DType t, int64_t value) {
    if (!dtype_is_integer(t))
        return scalar_from_double(t, computes_in_single(t) ? (float)value : (double)value);
    if (dtype_is_packed(t)) value &= 0xf;
    return scalar_load(t, &value); /* the low bytes */
}

static Scalar scalar_from_float(DType t, float value) {
    Scalar s = {{0}};
#define CASE(id, stem, member) \
    case DT_##id: s.member = stem##_from_float(value); break;
    switch (t) {
        EACH_NARROW_FLOAT(CASE)
    default: s.f32 = value;
    }
#undef CASE
    return s;
}

Scalar scalar_from_double(DType t, double value) {
    Scalar s = {{0}};
    switch (t) {
    case DT_BOOL:
    case DT_BIT: s.u8 = value != 0; break;
    case DT_U4: s.u8 = SATURATE(uint8_t, 0, 15, value); break;
    case DT_U8: s.u8 = SATURATE(uint8_t, 0, UINT8_MAX, value); break;
    case DT_U16: s.u16 = SATURATE(uint16_t, 0, UINT16_MAX, value); break;
    case DT_U32: s.u32 = SATURATE(uint32_t, 0, UINT32_MAX, value); break;
    case DT_U64: s.u64 = SATURATE(uint64_t, 0, UINT64_MAX, value); break;
    case DT_I4: s.u8 = SATURATE(int8_t, -8, 7, value) & 0xf; break;
    case DT_I8: s.i8 = SATURATE(int8_t, INT8_MIN, INT8_MAX, value); break;
    case DT_I16: s.i16 = SATURATE(int16_t, INT16_MIN, INT16_MAX, value); break;
    case DT_I32: s.i32 = SATURATE(int32_t, INT32_MIN, INT32_MAX, value); break;
    case DT_I64: s.i64 = SATURATE(int64_t, INT64_MIN, INT64_MAX, value); break;
    case DT_F16: s.u16 = half_from_double(value); break;
    case DT_F64:
    case DT_C128: s.f64 = value; break;
    default: s = scalar_from_float(t, (float)value);
    }
    return s;
}

Scalar scalar_from_complex(DType t, double real, double imag) {
    Scalar s = scalar_from_double(t, real);
    if (dtype_kind(t) == KIND_BOOL) s.u8 |= imag != 0;
    if (t == DT_C64) s.c64[1] = (float)imag;
    if (t == DT_C128) s.c128[1] = imag;
    return s;
}

Scalar scalar_cast(DType from, DType to, Scalar s) {
    if (dtype_is_inexact(from))
        return scalar_from_complex(to, scalar_to_double(from, s), scalar_imag(from, s));
    if (from != DT_U64 || !dtype_is_inexact(to)) return scalar_from_int(to, scalar_to_int(from, s));
    return scalar_from_double(to, computes_in_single(to) ? (float)s.u64 : (double)s.u64);
}

int64_t scalar_to_int(DType t, Scalar s) {
    if (dtype_is_inexact(t)) return scalar_from_double(DT_I64, scalar_to_double(t, s)).i64;
    switch (t) {
    case DT_I4: return nibble_to_signed(s.u8);
    case DT_I8: return s.i8;
    case DT_I16: return s.i16;
    case DT_I32: return s.i32;
    case DT_U16: return s.u16;
    case DT_U32: return s.u32;
    case DT_I64:
    case DT_U64: return s.i64;
    default: return s.u8;
    }
}

double scalar_to_double(DType t, Scalar s) {
#define CASE(id, stem, member) \
    case DT_##id: return stem##_to_float(s.member);
    switch (dtype_real(t)) {
        EACH_NARROW_FLOAT(CASE)
    case DT_F32: return s.f32;
    case DT_F64: return s.f64;
    case DT_U64: return (double)s.u64;
    default: return (double)scalar_to_int(t, s);
    }
#undef CASE
}

double scalar_imag(DType t, Scalar s) {
    return t == DT_C64 ? s.c64[1] : t == DT_C128 ? s.c128[1] : 0;
}
