/* cast.c: the conversions between compute types. */
#include "kernels/cpu/cast.h"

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
    X(C64, C128, a) X(C128, C64, a)
// clang-format on

EACH_CAST(DEFINE_CAST)

INSTALL(cast) {
    EACH_CAST(ENTER_CAST)
    for (DType from = 0; from < DTYPE_COUNT; from++)
        for (DType to = 0; to < DTYPE_COUNT; to++)
            if (dtype_is_integer(from) && dtype_kind(to) == KIND_SIGNED)
                table->cast[from][to] = table->cast[from][dtype_of_bits(dtype_size(to))];
    memcpy(table->cast[DT_BOOL], table->cast[DT_U8], sizeof table->cast[DT_U8]);
}
