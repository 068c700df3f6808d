/* product.inc: the Product of loops.h for T, in blocks of results that stay in registers. */
#ifndef MULTIPLY
typedef T K(Narrow) __attribute__((vector_size(VECTOR_BYTES < 32 ? VECTOR_BYTES : 32)));
typedef T K(Wide) __attribute__((vector_size(VECTOR_BYTES)));
#define MULTIPLY(a, b) ((a) * (b))
#else
typedef T K(Narrow), K(Wide);
#endif

/* A block is HEIGHT rows of `count` vectors. Rows past the last repeat it, and are not stored. */
#define DEFINE_BLOCKS(name, Vector, count)                                                       \
    static void K(name)(Plane c, Plane a, Plane b, int m, int k, int width, bool accumulate) {   \
        for (int top = 0; top < m; top += HEIGHT) {                                              \
            Vector sums[HEIGHT][count] = {0}, from_b[count];                                     \
            const char *rows[HEIGHT];                                                            \
            UNROLL for (int i = 0; i < HEIGHT; i++) rows[i] =                                    \
                a.data + (top + i < m ? top + i : m - 1) * a.row;                                \
            for (int p = 0; p < k; p++) {                                                        \
                UNROLL for (int j = 0; j < (count); j++)                                         \
                    memcpy(&from_b[j], b.data + p * b.row + j * sizeof(Vector), sizeof(Vector)); \
                UNROLL for (int i = 0; i < HEIGHT; i++) {                                        \
                    T from_a;                                                                    \
                    memcpy(&from_a, rows[i] + p * a.column, sizeof from_a);                      \
                    UNROLL for (int j = 0; j < (count); j++) sums[i][j] +=                       \
                        MULTIPLY(from_a, from_b[j]);                                             \
                }                                                                                \
            }                                                                                    \
            UNROLL for (int i = 0; i < HEIGHT; i++) {                                            \
                Vector row[count];                                                               \
                UNROLL for (int j = 0; j < (count); j++) row[j] = sums[i][j];                    \
                if (top + i < m) K(put)                                                          \
                ((T *)(c.data + (top + i) * c.row), (const T *)row, width,                       \
                 sizeof row / (sizeof(T)),                                                       \
                 c.row == width * (ptrdiff_t)sizeof(T) ? (m - top - i) * width : width,          \
                 accumulate);                                                                    \
            }                                                                                    \
        }                                                                                        \
    }

/* `room` elements may be written: a short row spills into those below, which are yet to come. */
INLINE void K(put)(T *to, const T *sums, int width, int full_width, int room, bool accumulate) {
    if (room >= full_width && !accumulate) {
        memcpy(to, sums, (size_t)full_width * sizeof(T));
    } else {
        for (int j = 0; j < width; j++) to[j] = accumulate ? (T)(to[j] + sums[j]) : sums[j];
    }
}

DEFINE_BLOCKS(narrow_blocks, K(Narrow), 1)
DEFINE_BLOCKS(wide_blocks, K(Wide), 2)

static void K(product)(Plane c, Plane a, Plane b, int m, int k, int n, bool accumulate) {
    enum { NARROW = sizeof(K(Narrow)) / sizeof(T), WIDE = 2 * sizeof(K(Wide)) / sizeof(T) };
    for (; n > NARROW; n -= WIDE, b.data += WIDE * sizeof(T), c.data += WIDE * sizeof(T))
        K(wide_blocks)(c, a, b, m, k, n < WIDE ? n : WIDE, accumulate);
    if (n > 0) K(narrow_blocks)(c, a, b, m, k, n, accumulate);
}

#undef DEFINE_BLOCKS
#undef MULTIPLY
#undef DT
