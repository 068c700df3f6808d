/* narrow.c: conversions between the storage types and those they compute in, and unpacking. */
#include "kernels/cpu/cast.h"

typedef uint8_t TypeBIT, TypeU4, TypeI4, TypeF4E2M1, TypeF8E4M3, TypeF8E5M2;
typedef uint16_t TypeF16, TypeBF16;

#define FROM_FLOAT(X, from) \
    X(from, U4, SATURATE(uint8_t, 0, 15, a)) X(from, I4, SATURATE(int8_t, -8, 7, a) & 0xf)

// clang-format off
#define EACH_CAST(X)                                                       \
    X(BIT, BOOL, a) X(BOOL, BIT, a) X(U4, U8, a) X(U8, U4, a & 0xf)        \
    X(I4, I8, nibble_to_signed(a)) X(I8, I4, a & 0xf)                      \
    FROM_FLOAT(X, F32) FROM_FLOAT(X, F64) X(F64, F16, half_from_double(a))
// clang-format on

#define BOTH_WAYS(X, id, stem) X(id, F32, stem##_to_float(a)) X(F32, id, stem##_from_float(a))
#define DEFINE_FLOAT(id, stem, member) BOTH_WAYS(DEFINE_CAST, id, stem)
#define ENTER_FLOAT(id, stem, member) BOTH_WAYS(ENTER_CAST, id, stem)

EACH_CAST(DEFINE_CAST)
EACH_NARROW_FLOAT(DEFINE_FLOAT)

static void unpack_nibbles(uint8_t *restrict out, const uint8_t *restrict in, int64_t bytes) {
    typedef uint16_t Pair __attribute__((aligned(1)));
    SIMD for (int64_t i = 0; i < bytes; i++)((Pair *)out)[i] =
        (Pair)((in[i] | in[i] << 4) & 0x0f0f);
}

/* The product holds a copy of the low seven bits every seven places, so bit i lands on byte i. */
static void unpack_bits(uint8_t *restrict out, const uint8_t *restrict in, int64_t bytes) {
    for (int64_t i = 0; i < bytes; i++) {
        uint64_t spread = (in[i] & 0x7fU) * 0x0002040810204081U | (uint64_t)(in[i] >> 7) << 56;
        spread &= 0x0101010101010101U;
        memcpy(out + 8 * i, &spread, sizeof spread);
    }
}

INSTALL(narrow) {
    EACH_CAST(ENTER_CAST)
    EACH_NARROW_FLOAT(ENTER_FLOAT)
    table->unpack_nibbles = unpack_nibbles;
    table->unpack_bits = unpack_bits;
}
