/* winograd.inc: the transforms of F(2x2, 3x3) for T. Each is one of a line, done along both axes in
 * turn. */

static void K(transform_data)(char *panels, int64_t apart, int64_t panel_pitch, Taps taps,
                              int64_t places) {
    for (int64_t source = 0; source < taps.count / WINOGRAD_POINTS; source++) {
        const int64_t *at = taps.offsets + source * WINOGRAD_POINTS;
        for (int64_t p = 0; p < places; p += LANES) {
            const T *from = (const T *)taps.data + p;
            T *to = (T *)panels + p / BLOCK_WIDTH * panel_pitch + source * BLOCK_WIDTH +
                    p % BLOCK_WIDTH;
            K(Vector) t[4][4];
            UNROLLED for (int j = 0; j < 4; j++) {
                K(Vector) a = K(load)(from + at[j]), b = K(load)(from + at[4 + j]);
                K(Vector) c = K(load)(from + at[8 + j]), d = K(load)(from + at[12 + j]);
                t[0][j] = a - c, t[1][j] = b + c, t[2][j] = c - b, t[3][j] = b - d;
            }
            UNROLLED for (int i = 0; i < 4; i++, to += 4 * apart) {
                K(store)(to, t[i][0] - t[i][2]);
                K(store)(to + apart, t[i][1] + t[i][2]);
                K(store)(to + 2 * apart, t[i][2] - t[i][1]);
                K(store)(to + 3 * apart, t[i][1] - t[i][3]);
            }
        }
    }
}

INLINE void K(transform_triples)(T *to, int64_t apart, const T *from, int64_t count) {
    SIMD for (int64_t i = 0; i < count; i++) {
        T first = from[3 * i], middle = from[3 * i + 1] * (T)0.5, last = from[3 * i + 2];
        T ends = (first + last) * (T)0.5;
        to[i] = first, to[apart + i] = ends + middle;
        to[2 * apart + i] = ends - middle, to[3 * apart + i] = last;
    }
}

static void K(transform_filter)(char *row, int64_t apart, const char *windows, int64_t sources) {
    enum { RUN = 128 };
    T columns[4][3 * RUN];
    for (int64_t done = 0; done < sources; done += RUN) {
        int64_t count = min_i64(RUN, sources - done);
        K(transform_triples)((T *)columns, 3 * RUN, (const T *)windows + 9 * done, 3 * count);
        _Pragma("GCC unroll 1") for (int j = 0; j < 4; j++)
            K(transform_triples)((T *)row + j * apart + done, 4 * apart, columns[j], count);
    }
}

static bool K(transform_sums)(Rows results, const char *sums, int64_t apart, int64_t places,
                              const char *bias) {
    K(Vector) added = K(splat)(bias ? *(const T *)bias : 0), zeros = {0};
    for (int64_t p = 0; p < places; p += LANES) {
        const T *from = (const T *)sums + p;
        K(Vector) t[2][4];
        UNROLLED for (int j = 0; j < 4; j++, from += apart) {
            K(Vector) b = K(load)(from + 4 * apart), c = K(load)(from + 8 * apart);
            t[0][j] = K(load)(from) + (b + c), t[1][j] = (b - c) - K(load)(from + 12 * apart);
        }
        UNROLLED for (int i = 0; i < 2; i++) {
            K(Vector) even = t[i][0] + (t[i][1] + t[i][2]) + added;
            K(Vector) odd = (t[i][1] - t[i][2]) - t[i][3] + added;
            zeros += even * 0 + odd * 0; /* or NaN */
            T pairs[2][LANES], *to = (T *)results.data + i * results.pitch + 2 * p;
            K(store)(pairs[0], even);
            K(store)(pairs[1], odd);
            SIMD for (int k = 0; k < LANES; k++) {
                to[2 * k] = pairs[0][k], to[2 * k + 1] = pairs[1][k];
            }
        }
    }
    T zero = 0;
    for (int k = 0; k < LANES; k++) zero += zeros[k];
    return zero == 0;
}
