/* vector_math.inc: SLEEF's functions as loops, for one float type. */
#include "kernels/cpu/scalar_float.inc"

enum { K(WIDTH) = VECTOR_BYTES / sizeof(T) };

static Loop *K(plain)[OP_COUNT]; /* those that these replace, for a machine without SLEEF */

/* Arguments past `limit` go to libm: there SLEEF overflows before the result does. */
INLINE void K(unary)(const Strip *out, const Strip *in, int rows, int columns,
                     Vector (*fast)(Vector), T (*exact)(T), T limit) {
    Strip to = *out, from = *in;
    for (int row = 0; row < rows; row++) {
        for (int at = 0; at < columns; at += K(WIDTH)) {
            Vector x, y;
            memcpy(&x, strip_at(from, row, at, sizeof(T)), sizeof x);
            y = fast(x);
            int beyond = 0;
            for (int i = 0; limit < (T)INFINITY && i < K(WIDTH); i++)
                beyond |= M(fabs)(x[i]) > limit;
            for (int i = 0; beyond && i < K(WIDTH); i++)
                if (M(fabs)(x[i]) > limit) y[i] = exact(x[i]);
            memcpy(strip_at(to, row, at, sizeof(T)), &y, sizeof y);
        }
    }
}

INLINE void K(binary)(const Strip *out, const Strip *a, const Strip *b, int rows, int columns,
                      Vector (*fast)(Vector, Vector)) {
    Strip to = *out, left = *a, right = *b;
    for (int row = 0; row < rows; row++) {
        for (int at = 0; at < columns; at += K(WIDTH)) {
            Vector x, y;
            memcpy(&x, strip_at(left, row, at, sizeof(T)), sizeof x);
            memcpy(&y, strip_at(right, row, at, sizeof(T)), sizeof y);
            x = fast(x, y);
            memcpy(strip_at(to, row, at, sizeof(T)), &x, sizeof x);
        }
    }
}

INLINE Vector K(as_it_is)(Vector a, Vector b, Vector result) {
    (void)a, (void)b;
    return result;
}

INLINE Vector K(mend_pow)(Vector a, Vector b, Vector result) {
    T base[K(WIDTH)], exponent[K(WIDTH)], power[K(WIDTH)];
    memcpy(base, &a, sizeof a), memcpy(exponent, &b, sizeof b), memcpy(power, &result, sizeof a);
    SIMD for (int i = 0; i < K(WIDTH); i++) power[i] =
        K(cheap_pow_or)(base[i], exponent[i], power[i]);
    int overflowed = 0; /* SLEEF does so a little early */
    for (int i = 0; i < K(WIDTH); i++) overflowed |= K(isinf)(power[i]);
    for (int i = 0; overflowed && i < K(WIDTH); i++)
        if (K(isinf)(power[i])) power[i] = K(pow)(base[i], exponent[i]);
    memcpy(&result, power, sizeof result);
    return result;
}

EACH_UNARY(DEFINE_UNARY)
EACH_BINARY(DEFINE_BINARY)

static void K(install)(Loops *table) {
    EACH_UNARY(ENTER)
    EACH_BINARY(ENTER)
}

#undef DT
#undef M
#undef Vector
#undef SUFFIX
#undef BY_TYPE
