/* winograd.inc: the transforms of F(2x2, 3x3) for T. Each is one of a line, done down the columns
 * and then along the rows. */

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

/* There are corners to the end of the last vector. */
static void K(transform_filter)(char *row, int64_t apart, Taps corners, int64_t row_step,
                                int64_t column_step) {
    for (int64_t source = 0; source < corners.count; source += LANES) {
        const int64_t *at = corners.offsets + source;
        K(Vector) t[4][3];
        UNROLLED for (int j = 0; j < 3; j++) {
            K(Vector) w[3];
            UNROLLED for (int i = 0; i < 3; i++) {
                const T *from = (const T *)corners.data + i * row_step + j * column_step;
                T lanes[LANES];
                _Pragma("GCC unroll 16") for (int k = 0; k < LANES; k++) lanes[k] = from[at[k]];
                w[i] = K(load)(lanes);
            }
            K(Vector) ends = (w[0] + w[2]) * (T)0.5, middle = w[1] * (T)0.5;
            t[0][j] = w[0], t[1][j] = ends + middle, t[2][j] = ends - middle, t[3][j] = w[2];
        }
        T *to = (T *)row + source;
        UNROLLED for (int i = 0; i < 4; i++, to += 4 * apart) {
            K(Vector) ends = (t[i][0] + t[i][2]) * (T)0.5, middle = t[i][1] * (T)0.5;
            K(store)(to, t[i][0]);
            K(store)(to + apart, ends + middle);
            K(store)(to + 2 * apart, ends - middle);
            K(store)(to + 3 * apart, t[i][2]);
        }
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
