/* convolution.inc: the ConvolutionLoops for T. */
#include "kernels/cpu/block.inc"
#include "kernels/cpu/winograd.inc"

typedef T K(Four) __attribute__((vector_size(4 * sizeof(T))));

/* Rows are short, so a call to memcpy would cost more than the copy. The last of the pieces
 * overlaps the one before. */
INLINE void K(copy_row)(T *to, const T *from, int64_t count, int piece) {
    for (int64_t i = 0; i < count - piece; i += piece) memcpy(to + i, from + i, piece * sizeof(T));
    memcpy(to + count - piece, from + count - piece, piece * sizeof(T));
}

INLINE void K(copy_four_evens)(T *to, const T *from) {
    K(Four) low, high;
    memcpy(&low, from, sizeof low);
    memcpy(&high, from + 3, sizeof high);
    K(Four) evens = __builtin_shufflevector(low, high, 0, 2, 5, 7);
    memcpy(to, &evens, sizeof evens);
}

INLINE void K(copy_evens)(T *to, const T *from, int64_t count) {
    for (int64_t i = 0; i < count - 4; i += 4) K(copy_four_evens)(to + i, from + 2 * i);
    K(copy_four_evens)(to + count - 4, from + 2 * (count - 4));
}

/* The rows of a plane are too few for the processor to see the next one coming. */
INLINE void K(prefetch_row)(const T *row, int64_t span) {
    for (int64_t i = 0; i < span; i += 64 / sizeof(T)) __builtin_prefetch(row + i);
}

#define EACH_ROW(statement)                                                 \
    for (int64_t p = 0; p < planes; p++) {                                  \
        T *out = (T *)to.data + p * to.plane;                               \
        const T *in = (const T *)from.data + p * from.plane;                \
        for (int64_t r = 0; r < rows; r++, out += to.row, in += from.row) { \
            statement;                                                      \
        }                                                                   \
    }

static void K(fetch)(Brick to, Brick from, int64_t planes, int64_t rows, int64_t columns) {
    int64_t step = columns >= 4 ? from.column : 0;
    if (step == 1 && columns >= LANES) {
        EACH_ROW(K(prefetch_row)(in + 2 * from.plane, columns);
                 K(copy_row)(out, in, columns, LANES))
    } else if (step == 1) {
        EACH_ROW(K(copy_row)(out, in, columns, 4))
    } else if (step == 2) {
        EACH_ROW(K(prefetch_row)(in + 2 * from.plane, 2 * columns); K(copy_evens)(out, in, columns))
    } else {
        EACH_ROW(for (int64_t i = 0; i < columns; i++) out[i] = in[i * from.column])
    }
}

static void K(put)(Brick to, Brick from, int64_t planes, int64_t rows, int64_t columns) {
    if (to.column == 1 && columns >= LANES) {
        EACH_ROW(K(prefetch_row)(out + 2 * to.plane, columns); K(copy_row)(out, in, columns, LANES))
    } else if (to.column == 1 && columns >= 4) {
        EACH_ROW(K(copy_row)(out, in, columns, 4))
    } else if (to.column == 2) {
        EACH_ROW(K(prefetch_row)(out + 2 * to.plane, 2 * columns);
                 for (int64_t i = 0; i < columns; i++) out[2 * i] = in[i])
    } else {
        EACH_ROW(for (int64_t i = 0; i < columns; i++) out[i * to.column] = in[i])
    }
}

static void K(mend)(Brick to, Brick from, int64_t planes, int64_t rows, int64_t columns) {
    EACH_ROW(for (int64_t i = 0; i < columns; i++) {
        if (!isfinite(out[i * to.column])) out[i * to.column] = in[i];
    })
}
#undef EACH_ROW

static void K(add)(char *to, const char *from, int64_t count) {
    SIMD for (int64_t i = 0; i < count; i++)((T *)to)[i] += ((const T *)from)[i];
}

INLINE void K(multiply_block)(T *sums, int64_t pitch, const T *weights, int64_t weight_pitch,
                              const T *data, Taps taps, int rows, int vectors, bool adds,
                              const T *bias) {
    K(Block) block = {0};
    _Pragma("GCC unroll 2") for (int64_t k = 0; k < taps.count; k++)
        K(block_add)(&block, rows, weights + k, weight_pitch, data + taps.offsets[k]);
    if (adds || bias) {
        UNROLLED for (int i = 0; i < rows; i++) {
            UNROLLED for (int j = 0; j < vectors; j++) {
                block.sums[i][j] +=
                    adds ? K(load)(sums + i * pitch + j * LANES) : K(splat)(bias[i]);
            }
        }
    }
    UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int j = 0; j < vectors; j++) {
            K(store)(sums + i * pitch + j * LANES, block.sums[i][j]);
        }
    }
}

static void K(multiply)(Rows sums, Rows weights, Taps taps, int64_t filters, int64_t places,
                        bool adds, const char *bias) {
#define MULTIPLY(rows, vectors)                                                                    \
    K(multiply_block)                                                                              \
    ((T *)sums.data + f * sums.pitch + p, sums.pitch, (const T *)weights.data + f * weights.pitch, \
     weights.pitch, (const T *)taps.data + p, taps, rows, vectors, adds,                           \
     bias ? (const T *)bias + f : NULL),                                                           \
        f += (rows)
    int64_t p = 0;
    for (; places - p > BLOCK_WIDTH - LANES; p += BLOCK_WIDTH) {
        for (int64_t f = 0, left; (left = filters - f) > 0;) {
            /* Two blocks of four keep more multipliers busy than one of six and one of two. */
            if (left >= BLOCK_ROWS && left != 7 && left != 8) {
                MULTIPLY(BLOCK_ROWS, BLOCK_VECTORS);
            } else if (left >= 4 && left != 5) {
                MULTIPLY(4, BLOCK_VECTORS);
            } else if (left >= 3) {
                MULTIPLY(3, BLOCK_VECTORS);
            } else if (left == 2) {
                MULTIPLY(2, BLOCK_VECTORS);
            } else {
                MULTIPLY(1, BLOCK_VECTORS);
            }
        }
    }
#define MULTIPLY_NARROW(vectors)                                         \
    for (; places - p > ((vectors)-1) * LANES; p += (vectors)*LANES) {   \
        int64_t f = 0;                                                   \
        while (filters - f >= BLOCK_ROWS) MULTIPLY(BLOCK_ROWS, vectors); \
        while (filters - f >= 2) MULTIPLY(2, vectors);                   \
        if (f < filters) MULTIPLY(1, vectors);                           \
    }
#if BLOCK_VECTORS > 2
    MULTIPLY_NARROW(2)
#endif
    MULTIPLY_NARROW(1)
#undef MULTIPLY_NARROW
#undef MULTIPLY
}

/* Rows past the last repeat it, and are not stored. */
INLINE void K(correlate_vectors)(T *sums, int64_t pitch, Taps taps, const int64_t *places,
                                 int64_t count, const T *panel, int vectors) {
    for (int64_t top = 0; top < taps.count; top += BLOCK_ROWS) {
        K(Block) block = {0};
        const T *rows[BLOCK_ROWS];
        UNROLLED for (int i = 0; i < BLOCK_ROWS; i++) {
            rows[i] = (const T *)taps.data + taps.offsets[min_i64(top + i, taps.count - 1)];
        }
        _Pragma("GCC unroll 2") for (int64_t p = 0; p < count; p++) {
            UNROLLED for (int i = 0; i < BLOCK_ROWS; i++) {
                K(Vector) x = K(splat)(rows[i][places[p]]);
                UNROLLED for (int j = 0; j < vectors; j++) {
                    K(Vector) y = K(load)(panel + p * BLOCK_WIDTH + j * LANES);
                    block.sums[i][j] = K(madd)(x, y, block.sums[i][j]);
                }
            }
        }
        UNROLLED for (int i = 0; i < BLOCK_ROWS; i++) {
            UNROLLED for (int j = 0; j < vectors; j++) {
                T *to = sums + min_i64(top + i, taps.count - 1) * pitch + j * LANES;
                if (top + i < taps.count) K(store)(to, K(load)(to) + block.sums[i][j]);
            }
        }
    }
}

static void K(correlate)(Rows sums, Taps taps, const int64_t *places, int64_t count,
                         const char *panel, int64_t filters) {
    T *to = (T *)sums.data;
    const T *from = (const T *)panel;
    if (filters > BLOCK_WIDTH - LANES) {
        K(correlate_vectors)(to, sums.pitch, taps, places, count, from, BLOCK_VECTORS);
        return;
    }
    int64_t f = 0;
    if (BLOCK_VECTORS > 2 && filters > LANES) {
        K(correlate_vectors)(to, sums.pitch, taps, places, count, from, 2);
        f += 2 * LANES;
    }
    if (f < filters) K(correlate_vectors)(to + f, sums.pitch, taps, places, count, from + f, 1);
}

static const ConvolutionLoops K(convolution) = {
    .height = BLOCK_ROWS,
    .width = BLOCK_WIDTH,
    .fetch = K(fetch),
    .put = K(put),
    .mend = K(mend),
    .add = K(add),
    .multiply = K(multiply),
    .correlate = K(correlate),
    .transform_data = K(transform_data),
    .transform_filter = K(transform_filter),
    .transform_sums = K(transform_sums),
};
