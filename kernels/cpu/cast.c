/* cast.c: the conversions that tensor/cast.c builds every cast from. */
#ifdef __F16C__
#include <immintrin.h>
#endif

#include "kernels/cpu/isa.h"
#include "tensor/convert.h"

#define DEFINE_CAST(from, to, value) \
    DEFINE_LOOP(from##_to_##to, Type##to, Type##from, Type##from, 1, false, value)
#define ENTER_CAST(from, to, value) table->cast[DT_##from][DT_##to] = from##_to_##to;

#define TO_NON_INTEGERS(X, from) X(from, BOOL, a != 0) X(from, F32, a) X(from, F64, a)

/* Wrapping gives the same bits whether the result is signed or not. */
#define FROM_INTEGER(X, from) \
    X(from, U8, a) X(from, U16, a) X(from, U32, a) X(from, U64, a) TO_NON_INTEGERS(X, from)

#define FROM_FLOAT(X, from)                                  \
    X(from, U8, SATURATE(uint8_t, 0, UINT8_MAX, a))          \
    X(from, U16, SATURATE(uint16_t, 0, UINT16_MAX, a))       \
    X(from, U32, SATURATE(uint32_t, 0, UINT32_MAX, a))       \
    X(from, U64, SATURATE(uint64_t, 0, UINT64_MAX, a))       \
    X(from, I8, SATURATE(int8_t, INT8_MIN, INT8_MAX, a))     \
    X(from, I16, SATURATE(int16_t, INT16_MIN, INT16_MAX, a)) \
    X(from, I32, SATURATE(int32_t, INT32_MIN, INT32_MAX, a)) \
    X(from, I64, SATURATE(int64_t, INT64_MIN, INT64_MAX, a)) \
    TO_NON_INTEGERS(X, from)

// clang-format off
#define EACH_CAST(X)                                                                      \
    FROM_INTEGER(X, U8) FROM_INTEGER(X, U16) FROM_INTEGER(X, U32) FROM_INTEGER(X, U64)    \
    FROM_INTEGER(X, I8) FROM_INTEGER(X, I16) FROM_INTEGER(X, I32) FROM_INTEGER(X, I64)    \
    FROM_FLOAT(X, F32) FROM_FLOAT(X, F64)                                                 \
    X(F16, F32, half_to_float(a)) X(F32, F16, half_from_float(a))                         \
    X(F64, F16, half_from_double(a)) X(C64, C128, a) X(C128, C64, a)
// clang-format on

EACH_CAST(DEFINE_CAST)

#ifdef __F16C__
static void hardware_F16_to_F32(const Strip *out, const Strip *a, const Strip *b, const Strip *c,
                                int rows, int columns) {
    (void)b, (void)c;
    Strip to = *out, from = *a;
    for (int row = 0; row < rows; row++)
        for (int at = 0; at < columns; at += 8)
            _mm256_storeu_ps(
                (float *)strip_at(to, row, at, 4),
                _mm256_cvtph_ps(_mm_loadu_si128((__m128i *)strip_at(from, row, at, 2))));
}

static void hardware_F32_to_F16(const Strip *out, const Strip *a, const Strip *b, const Strip *c,
                                int rows, int columns) {
    (void)b, (void)c;
    Strip to = *out, from = *a;
    for (int row = 0; row < rows; row++)
        for (int at = 0; at < columns; at += 8)
            _mm_storeu_si128((__m128i *)strip_at(to, row, at, 2),
                             _mm256_cvtps_ph(_mm256_loadu_ps((float *)strip_at(from, row, at, 4)),
                                             _MM_FROUND_TO_NEAREST_INT));
}
#endif

INSTALL(cast) {
    EACH_CAST(ENTER_CAST)
#ifdef __F16C__
    table->cast[DT_F16][DT_F32] = hardware_F16_to_F32;
    table->cast[DT_F32][DT_F16] = hardware_F32_to_F16;
#endif
    for (DType from = 0; from < DTYPE_COUNT; from++)
        for (DType to = 0; to < DTYPE_COUNT; to++)
            if (dtype_is_integer(from) && dtype_kind(to) == KIND_SIGNED)
                table->cast[from][to] = table->cast[from][dtype_of_bits(dtype_size(to))];
    memcpy(table->cast[DT_BOOL], table->cast[DT_U8], sizeof table->cast[DT_U8]);
}
