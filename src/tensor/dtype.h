/* dtype.h: element types, NumPy 2's promotion, and single elements. */
#pragma once

#include "base/context.h"

typedef enum {
#define DTYPE(id, ...) DT_##id,
#include "tensor/dtypes.def"
    DTYPE_COUNT
} DType;

typedef enum { KIND_BOOL, KIND_UNSIGNED, KIND_SIGNED, KIND_FLOAT, KIND_COMPLEX } Kind;

typedef struct {
    const char *name, *long_name;
    Kind kind;
    int bits;
    DType compute;
    int mantissa_bits, exponent_bits;
} DTypeInfo;

extern const DTypeInfo dtypes[DTYPE_COUNT];

static inline const char *dtype_name(DType t) { return dtypes[t].name; }
static inline Kind dtype_kind(DType t) { return dtypes[t].kind; }
static inline size_t dtype_size(DType t) { return (size_t)(dtypes[t].bits + 7) / 8; }
static inline bool dtype_is_integer(DType t) {
    return dtype_kind(t) == KIND_UNSIGNED || dtype_kind(t) == KIND_SIGNED;
}
static inline bool dtype_is_inexact(DType t) { return dtype_kind(t) >= KIND_FLOAT; }
static inline bool dtype_is_packed(DType t) { return dtypes[t].bits < 8; }

/* The bytes that `count` elements take end to end, as in a file. */
static inline uint64_t dtype_bytes(DType t, int64_t count) {
    if (!dtype_is_packed(t)) return (uint64_t)count * dtype_size(t);
    return ((uint64_t)count * (uint64_t)dtypes[t].bits + 7) / 8;
}

/* The type itself if it is one of NumPy's 14, and else the one of those that it computes in. */
static inline DType dtype_standard(DType t) { return t == DT_F16 ? t : dtypes[t].compute; }

/* By short or long name. */
bool dtype_find(const char *name, size_t length, DType *found);

DType dtype_promote(DType a, DType b);

/* With a weak number of the given kind, as NEP 50 has it. */
DType dtype_promote_weak(DType strong, Kind weak);

DType dtype_default(Kind kind);   /* bool, u64, i64, f64, c128 */
DType dtype_inexact(DType t);     /* the type of sqrt(t): u8 gives f16, i32 gives f64 */
DType dtype_real(DType t);        /* c64 gives f32; a real type gives itself */
DType dtype_of_bits(size_t size); /* the unsigned type of 1, 2, 4 or 8 bytes */

/* For a device without f64. From here on f32 and c64 are the default types, and promotion gives f64
 * or c128 only if an operand is one of those. */
void dtype_avoid_f64(void);

/* One element, held as an array would hold it. Unused bytes are zero. */
typedef union {
    unsigned char bytes[16]; /* first, so that {0} clears all of it */
    uint8_t u8;              /* bool too, and the floats and packed types that fit */
    uint16_t u16;            /* f16 and bf16 too */
    uint32_t u32;
    uint64_t u64;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    float f32, c64[2];
    double f64, c128[2];
} Scalar;

/* `element` may be unaligned. */
Scalar scalar_load(DType t, const void *element);

/* These convert as casts do: integers wrap, floats saturate, NaN gives 0, and a real type
 * takes the real part. */
Scalar scalar_from_int(DType t, int64_t value);
Scalar scalar_from_double(DType t, double value);
Scalar scalar_from_complex(DType t, double real, double imag);
Scalar scalar_cast(DType from, DType to, Scalar s);
int64_t scalar_to_int(DType t, Scalar s); /* a u64 above INT64_MAX wraps */
double scalar_to_double(DType t, Scalar s);
double scalar_imag(DType t, Scalar s);
