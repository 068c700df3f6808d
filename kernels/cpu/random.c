/* random.c: Philox on vectors. Compilers do not find x86's 32 by 32 bit multiply in the scalar
 * form, and run six times slower. */
#include "kernels/cpu/scalar.h"

#ifdef __x86_64__
#include <immintrin.h>

typedef uint64_t Words __attribute__((vector_size(VECTOR_BYTES)));

/* The whole product of the low halves. */
INLINE Words product(Words a, uint64_t factor) {
    Words b = (Words){0} + factor;
#if VECTOR_BYTES == 64
    return (Words)_mm512_mul_epu32((__m512i)a, (__m512i)b);
#elif VECTOR_BYTES == 32
    return (Words)_mm256_mul_epu32((__m256i)a, (__m256i)b);
#else
    return (Words)_mm_mul_epu32((__m128i)a, (__m128i)b);
#endif
}

static void loop_philox(const Strip *out, const Strip *a, const Strip *b, const Strip *c, int rows,
                        int columns) {
    (void)c;
    Strip to = *out, counters = *a, keys = *b;
    for (int row = 0; row < rows; row++) {
        for (int at = 0; at < columns; at += VECTOR_BYTES / 8) {
            Words counter, key;
            memcpy(&counter, strip_at(counters, row, at, 8), sizeof counter);
            memcpy(&key, strip_at(keys, row, at, 8), sizeof key);
            PHILOX(Words, counter, key, product);
            memcpy(strip_at(to, row, at, 8), &counter, sizeof counter);
        }
    }
}

INSTALL(random) { table->map[OP_philox][DT_U64] = loop_philox; }
#else
INSTALL(random) { (void)table; }
#endif
