/* blocked.inc: the BlockedLoops for T. */
#include "kernels/cpu/block.inc"

/* Rows past the last of `m` repeat it, and are not stored. The constant `vectors` covers `n`. */
INLINE void K(multiply_block)(int vectors, Plane c, Plane a, const T *b, int m, int k, int n,
                              bool accumulate) {
    K(Vector) sums[BLOCK_ROWS][BLOCK_VECTORS] = {0};
    const char *rows[BLOCK_ROWS];
    UNROLLED for (int i = 0; i < BLOCK_ROWS; i++) {
        rows[i] = a.data + (i < m ? i : m - 1) * a.row;
        UNROLLED for (int j = 0; j < vectors; j++) {
            if (i < m) __builtin_prefetch(c.data + i * c.row + j * VECTOR_BYTES, 1, 2);
        }
    }
    for (ptrdiff_t p = 0; p < k; p++, b += BLOCK_WIDTH) {
        K(Vector) from_b[BLOCK_VECTORS];
        UNROLLED for (int j = 0; j < vectors; j++) {
            from_b[j] = K(load)(b + j * LANES);
            if (j * VECTOR_BYTES % CACHE_LINE == 0)
                __builtin_prefetch(b + AHEAD * BLOCK_WIDTH + j * LANES);
        }
        UNROLLED for (int i = 0; i < BLOCK_ROWS; i++) {
            T from_a;
            memcpy(&from_a, rows[i] + p * sizeof(T), sizeof(T));
            UNROLLED for (int j = 0; j < vectors; j++) {
                sums[i][j] = K(madd)(K(splat)(from_a), from_b[j], sums[i][j]);
            }
        }
    }
    T ragged[BLOCK_ROWS][LANES];
    int whole = n / LANES * LANES;
    UNROLLED for (int i = 0; i < BLOCK_ROWS; i++) {
        UNROLLED for (int j = 0; j < vectors; j++) {
            if (i >= m) continue;
            T *to = (T *)(c.data + i * c.row) + j * LANES;
            if (j == vectors - 1 && whole < n)
                K(store)(ragged[i], sums[i][j]);
            else
                K(store)(to, accumulate ? K(load)(to) + sums[i][j] : sums[i][j]);
        }
    }
    for (int i = 0; i < m && whole < n; i++) {
        T *to = (T *)(c.data + i * c.row) + whole;
        SIMD for (int j = 0; j < LANES; j++) {
            if (j < n - whole) to[j] = accumulate ? to[j] + ragged[i][j] : ragged[i][j];
        }
    }
}

static void K(multiply)(Plane c, Plane a, const char *b, int m, int k, int n, bool accumulate) {
    for (int top = 0; top < m; top += BLOCK_ROWS) {
        int rows = (int)min_i64(BLOCK_ROWS, m - top);
        for (int left = 0; left < n; left += BLOCK_WIDTH) {
            int columns = (int)min_i64(BLOCK_WIDTH, n - left);
            Plane to = plane_at(c, top, left), from = plane_at(a, top, 0);
            const T *strip = (const T *)b + (ptrdiff_t)left * k;
            UNROLLED for (int vectors = 1; vectors <= BLOCK_VECTORS; vectors++) {
                if (vectors != divide_up(columns, LANES)) continue;
                K(multiply_block)(vectors, to, from, strip, rows, k, columns, accumulate);
            }
        }
    }
}

static const BlockedLoops K(blocked) = {BLOCK_ROWS, BLOCK_WIDTH, K(multiply)};
