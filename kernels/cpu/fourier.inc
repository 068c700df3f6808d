/* fourier.inc: the FourierLoops for pairs of T. Index is an integer as wide as T. */
#define Vector K(Vector)
#define PAIR (2 * (int64_t)sizeof(T))
#define PAIRS (VECTOR_BYTES / PAIR)

typedef T Vector __attribute__((vector_size(VECTOR_BYTES)));

/* Lane i takes lane (i & kept) ^ flipped. */
INLINE Vector K(shuffled)(Vector v, int kept, int flipped) {
#ifdef __clang__
    Vector result = v;
    UNROLLED_FULLY for (int i = 0; i < 2 * PAIRS; i++) result[i] = v[(i & kept) ^ flipped];
    return result;
#else
    Index __attribute__((vector_size(VECTOR_BYTES))) from = {0};
    UNROLLED_FULLY for (int i = 0; i < 2 * PAIRS; i++) from[i] = (i & kept) ^ flipped;
    return __builtin_shuffle(v, from);
#endif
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

static const FourierLoops K(fourier) = {K(multiply), K(scale), K(untangle)};

#undef EACH_VECTOR
#undef PAIRS
#undef PAIR
#undef Vector
#undef Index
#undef DT
