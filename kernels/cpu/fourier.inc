/* fourier.inc: the FourierLoops for pairs of T. Index is an integer as wide as T. */
#define Vector K(Vector)
#define PAIR (2 * (int64_t)sizeof(T))
#define PAIRS (VECTOR_BYTES / PAIR)

typedef T Vector __attribute__((vector_size(VECTOR_BYTES)));

/* Lane i takes lane (i & kept) ^ flipped of `a`, or of `b` if i has the bit `split`. */
INLINE Vector K(merged)(Vector a, Vector b, int kept, int flipped, int split) {
#ifdef __clang__
    Vector result = a;
    UNROLLED_FULLY for (int i = 0; i < 2 * PAIRS; i++) result[i] =
        (i & split ? b : a)[(i & kept) ^ flipped];
    return result;
#else
    Index __attribute__((vector_size(VECTOR_BYTES)))
    i; /* GCC would fill it at run time in a loop */
    static const Index counting[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    memcpy(&i, counting, sizeof i);
    return __builtin_shuffle(a, b,
                             ((i & kept) ^ flipped) + (((i & split) != 0) & (Index)(2 * PAIRS)));
#endif
}

INLINE Vector K(shuffled)(Vector v, int kept, int flipped) {
    return K(merged)(v, v, kept, flipped, 0);
}

INLINE Vector K(reversed)(Vector v) { return K(shuffled)(v, ~0, 2 * PAIRS - 2); }

INLINE Vector K(repeated)(double re, double im) {
    return K(shuffled)((Vector){(T)re, (T)im}, 1, 0);
}

INLINE Vector K(times)(Vector a, Vector b) {
    Vector crossed = K(shuffled)(a, ~0, 1) * K(shuffled)(b, ~1, 1);
    return a * K(shuffled)(b, ~1, 0) + crossed * K(repeated)(-1, 1);
}

/* These move `count` pairs, to or from the lanes that start at pair `first`. */

INLINE Vector K(load)(const char *from, int64_t first, int64_t count) {
    Vector v = {0};
    memcpy((char *)&v + first * PAIR, from, (size_t)(count * PAIR));
    return v;
}

INLINE void K(store)(char *to, Vector v, int64_t first, int64_t count) {
    memcpy(to, (char *)&v + first * PAIR, (size_t)(count * PAIR));
}

/* Runs a statement for the `n` pairs at each byte offset `at`: whole vectors, then any rest. */
#define EACH_VECTOR(count, ...)                                                               \
    int64_t at = 0, rest = (count) % PAIRS;                                                   \
    for (const int64_t n = PAIRS; at < ((count)-rest) * PAIR; at += VECTOR_BYTES) __VA_ARGS__ \
    for (int64_t n = rest; n; n = 0) __VA_ARGS__

static void K(multiply)(char *out, const char *a, bool conjugate, const char *b, Factor factor,
                        int64_t count) {
    Vector signs = K(repeated)(1, conjugate ? -1 : 1), f = K(repeated)(factor.re, factor.im);
    EACH_VECTOR(count, {
        Vector turn = K(times)(K(load)(b + at, 0, n), f);
        K(store)(out + at, K(times)(K(load)(a + at, 0, n) * signs, turn), 0, n);
    })
}

static void K(scale)(char *out, const char *a, Factor factor, int64_t count) {
    Vector f = K(repeated)(factor.re, factor.im);
    EACH_VECTOR(count, { K(store)(out + at, K(load)(a + at, 0, n) * f, 0, n); })
}

static void K(untangle)(char *out, const char *in, int64_t half, int64_t first, int64_t count,
                        const char *turns, Factor factor, double scale) {
    Vector conjugate = K(repeated)(1, -1), f = K(repeated)(factor.re, factor.im);
    Vector s = K(repeated)(scale, scale);
    EACH_VECTOR(count, {
        int64_t low = first * PAIR + at, high = (half - n + 1) * PAIR - low;
        Vector a = K(load)(in + low, 0, n);
        Vector b = K(reversed)(K(load)(in + high, PAIRS - n, n)) * conjugate;
        Vector d = K(times)(a - b, K(times)(K(load)(turns + at, 0, n), f));
        K(store)(out + low, (a + b + d) * s, 0, n);
        K(store)(out + high, K(reversed)((a + b - d) * (s * conjugate)), PAIRS - n, n);
    })
}

/* Swapping the corners of every block of side 2, then 4 and so on, transposes a square. */
INLINE void K(transpose_square)(Plane to, Plane from) {
    Vector v[PAIRS];
    UNROLLED_FULLY for (int i = 0; i < PAIRS; i++) v[i] =
        K(load)(from.data + i * from.column, 0, PAIRS);
    UNROLLED_FULLY for (int half = 1; half < PAIRS; half *= 2) {
        UNROLLED_FULLY for (int i = 0; i < PAIRS; i++) {
            if (i & half) continue;
            Vector upper = v[i], lower = v[i + half];
            v[i] = K(merged)(upper, lower, ~(2 * half), 0, 2 * half);
            v[i + half] = K(merged)(upper, lower, ~(2 * half), 2 * half, 2 * half);
        }
    }
    UNROLLED_FULLY for (int i = 0; i < PAIRS; i++) K(store)(to.data + i * to.row, v[i], 0, PAIRS);
}

/* The last squares overlap those before them. */
static void K(transpose)(Plane to, Plane from, int64_t rows, int64_t columns) {
    for (int64_t i = 0; i < rows; i += PAIRS) {
        for (int64_t j = 0; j < columns; j += PAIRS) {
            int64_t row = min_i64(i, rows - PAIRS), column = min_i64(j, columns - PAIRS);
            K(transpose_square)(plane_at(to, row, column), plane_at(from, row, column));
        }
    }
}

static void K(zip)(char *out, const char *parts, int64_t count) {
    T *restrict z = (T *)out;
    const T *restrict re = (const T *)parts, *restrict im = re + count;
    SIMD for (int64_t i = 0; i < count; i++) z[2 * i] = re[i], z[2 * i + 1] = im[i];
}

static void K(unzip)(char *parts, const char *in, int64_t count) {
    T *restrict re = (T *)parts, *restrict im = re + count;
    const T *restrict z = (const T *)in;
    SIMD for (int64_t i = 0; i < count; i++) re[i] = z[2 * i], im[i] = z[2 * i + 1];
}

#include "fourier_columns.inc"

static const FourierLoops K(fourier) = {K(multiply), K(scale), K(untangle),    K(transpose),
                                        K(zip),      K(unzip), K(butterflies), K(untangle_columns)};

#undef EACH_VECTOR
#undef PAIRS
#undef PAIR
#undef Vector
#undef Index
#undef DT
