/* fourier_columns.inc: the loops of fourier.inc that work down the columns of a matrix.
 * Each pair of lanes has a column to itself, so all get the same arithmetic. */
#define AT(row, at) (*(Vector *)((row) + (at)))

INLINE Vector K(madd)(Vector a, Vector b, Vector c) { return K(fused)(a, b, c); }

INLINE Vector K(swapped)(Vector v) { return K(shuffled)(v, ~0, 1); }

/* v * (re + i im) */
INLINE Vector K(turned)(Vector v, T re, T im) {
    return K(madd)(K(swapped)(v), K(repeated)(-1, 1) * im, v * re);
}

/* Transforms v[0], v[apart], v[2 * apart] and v[3 * apart]. A swap, times `quarter`, is a turn. */
INLINE void K(four_points)(Vector *v, int apart, Vector quarter) {
    Vector a = v[0] + v[2 * apart], b = v[0] - v[2 * apart];
    Vector c = v[apart] + v[3 * apart], d = K(swapped)(v[apart] - v[3 * apart]);
    v[0] = a + c, v[apart] = K(madd)(d, quarter, b);
    v[2 * apart] = a - c, v[3 * apart] = K(madd)(d, -quarter, b);
}

/* These transform v, which they spoil, into y. `w` has the parts of the powers of the radix's root.
 */

INLINE void K(even_points)(Vector *y, Vector *v, int radix, const T *w) {
    Vector quarter = K(repeated)(-1, 1) * w[radix / 2 + 1];
    if (radix == 4) {
        K(four_points)(v, 1, quarter);
        UNROLLED_FULLY for (int k = 0; k < 4; k++) y[k] = v[k];
        return;
    }
    if (radix == 8) {
        K(four_points)(v, 2, quarter);
        K(four_points)(v + 1, 2, quarter);
        v[3] = K(madd)(K(swapped)(v[3]), quarter, v[3]) * w[2];
        v[5] = K(swapped)(v[5]) * quarter;
        v[7] = K(madd)(K(swapped)(v[7]), quarter, -v[7]) * w[2];
    }
    UNROLLED_FULLY for (int k = 0; k < radix / 2; k++) y[k] = v[2 * k] + v[2 * k + 1],
                                                       y[k + radix / 2] = v[2 * k] - v[2 * k + 1];
}

/* The sums of opposite points meet only cosines, and their differences only sines. */
INLINE void K(odd_points)(Vector *y, Vector *v, int radix, const T *w) {
    y[0] = v[0];
    for (int j = 1; j <= radix / 2; j++) {
        Vector sum = v[j] + v[radix - j];
        v[radix - j] = v[j] - v[radix - j];
        y[0] += v[j] = sum;
    }
    for (int k = 1; k <= radix / 2; k++) {
        Vector even = K(madd)(v[1], w[2 * k] - (Vector){0}, v[0]),
               odd = v[radix - 1] * w[2 * k + 1];
        for (int j = 2, power = k; j <= radix / 2; j++) {
            power += power + k < radix ? k : k - radix;
            even = K(madd)(v[j], w[2 * power] - (Vector){0}, even);
            odd = K(madd)(v[radix - j], w[2 * power + 1] - (Vector){0}, odd);
        }
        y[k] = K(madd)(K(swapped)(odd), K(repeated)(-1, 1), even);
        y[radix - k] = K(madd)(K(swapped)(odd), K(repeated)(1, -1), even);
    }
}

/* `v` and `y` are room for a vector of each point, and `w` for their roots. */
INLINE void K(butterflies_of)(char *restrict out, const char *restrict in, int radix, bool is_odd,
                              int64_t rest, int64_t bytes, const T *restrict roots, int64_t step,
                              Lookahead *ahead, Vector *v, Vector *y, T *w) {
    for (int k = 0; k < radix; k++)
        w[2 * k] = roots[2 * k * rest * step], w[2 * k + 1] = roots[2 * k * rest * step + 1];
    for (int64_t row = 0; row < rest; row++, in += bytes, out += radix * bytes) {
        for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
            if (at % CACHE_LINE == 0) lookahead_turn(ahead);
            for (int k = 0; k < radix; k++) v[k] = AT(in, k * rest * bytes + at);
            if (is_odd)
                K(odd_points)(y, v, radix, w);
            else
                K(even_points)(y, v, radix, w);
            for (int k = 1; row && k < radix; k++)
                y[k] = K(turned)(y[k], roots[2 * k * row * step], roots[2 * k * row * step + 1]);
            for (int k = 0; k < radix; k++) AT(out, k * bytes + at) = y[k];
        }
    }
}

#define BUTTERFLIES(radix, room)                                                           \
    {                                                                                      \
        Vector v[room], y[room];                                                           \
        T w[2 * (room)];                                                                   \
        K(butterflies_of)                                                                  \
        (out, in, radix, (room) % 2, rest, bytes, (const T *)roots, step, ahead, v, y, w); \
    }

static void K(butterflies)(char *out, const char *in, int radix, int64_t rest, int64_t bytes,
                           const char *roots, int64_t step, Lookahead *ahead) {
    switch (radix) {
    case 2: BUTTERFLIES(2, 2) break;
    case 3: BUTTERFLIES(3, 3) break;
    case 4: BUTTERFLIES(4, 4) break;
    case 5: BUTTERFLIES(5, 5) break;
    case 7: BUTTERFLIES(7, 7) break;
    case 8: BUTTERFLIES(8, 8) break;
    default: BUTTERFLIES(radix, LARGEST_RADIX)
    }
}

static void K(untangle_columns)(char *rows, int64_t half, int64_t bytes, const char *roots,
                                int quarter, double scale) {
    T *first = (T *)rows, *last = (T *)(rows + half * bytes), s = (T)scale;
    SIMD for (int64_t i = 0; i < bytes / PAIR; i++) {
        T a = first[2 * i], b = quarter < 0 ? first[2 * i + 1] : last[2 * i];
        first[2 * i] = s * (a + b), first[2 * i + 1] = quarter < 0 ? 0 : s * (a - b);
        last[2 * i] = s * (a - b), last[2 * i + 1] = 0;
    }
    if (quarter < 0) s /= 2;
    Vector conjugate = K(repeated)(1, -1);
    for (int64_t k = 1; k <= half / 2; k++) {
        T re = (T)-quarter * ((const T *)roots)[2 * k + 1],
          im = (T)quarter * ((const T *)roots)[2 * k];
        char *low = rows + k * bytes, *high = rows + (half - k) * bytes;
        for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
            Vector a = AT(low, at), b = AT(high, at) * conjugate, d = K(turned)(a - b, re, im);
            AT(low, at) = (a + b + d) * s;
            AT(high, at) = (a + b - d) * (s * conjugate);
        }
    }
}

#undef BUTTERFLIES
#undef AT
