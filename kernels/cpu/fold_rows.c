/* fold_rows.c: the commonest folds of floats, in place of those of fold.c, whose bits
 * they give. They keep to registers, which matters most where rows are short. */
#include "kernels/cpu/scalar.h"
#include "kernels/cpu/vectors.h"

#define UNROLLED _Pragma("GCC unroll 16")

/* Defines `name`, a Reducer's `rows` that runs `body`, and the two Reducers that REPLACE fills. */
#define DEFINE_ROWS(name, body)                              \
    static Reducer PASTE(plain_, name), PASTE(quick_, name); \
    static void name(char *out, const char *in, ptrdiff_t pitch, int rows, int columns) { body; }
#define REPLACE(entry, name)                              \
    PASTE(plain_, name) = PASTE(quick_, name) = *(entry); \
    PASTE(quick_, name).rows = (name);                    \
    (entry) = &PASTE(quick_, name);

enum { WIDE_LANES = VECTOR_BYTES / sizeof(double), PARTS = FOLD_LANES / WIDE_LANES, ABREAST = 8 };
typedef double Doubles __attribute__((vector_size(VECTOR_BYTES)));
typedef float Singles __attribute__((vector_size(VECTOR_BYTES / 2), aligned(4)));
typedef int32_t Mask __attribute__((vector_size(VECTOR_BYTES / 2), aligned(4)));

INLINE Doubles terms(Singles x, bool squares) {
    if (squares) x *= x;
    return widened(x);
}

/* A last turn reads into the slack, and adds zeros there: no running sum is ever -0. The lanes
 * merge by halving, first between vectors and then within one. */
INLINE void sum_rows(float *out, const char *in, ptrdiff_t pitch, int rows, int columns,
                     bool squares) {
    static const int32_t edge[2 * FOLD_LANES] = {-1, -1, -1, -1, -1, -1, -1, -1,
                                                 -1, -1, -1, -1, -1, -1, -1, -1};
    int tail = columns % FOLD_LANES;
    const Mask *masks = (const Mask *)(edge + FOLD_LANES - tail);
    for (int r = 0; r < rows; r++, in += pitch) {
        const Singles *at = (const Singles *)in, *end = at + columns / FOLD_LANES * PARTS;
        Doubles sums[PARTS] = {{0}};
        for (; at < end; at += PARTS)
            UNROLLED for (int i = 0; i < PARTS; i++) sums[i] += terms(at[i], squares);
        UNROLLED for (int i = 0; i < PARTS; i++) {
            if (i * WIDE_LANES < tail) sums[i] += terms((Singles)((Mask)at[i] & masks[i]), squares);
        }
        UNROLLED for (int i = PARTS - 1; i; i--) {
            int half = i < 2 ? 1 : i < 4 ? 2 : 4;
            sums[i - half] += sums[i];
        }
        UNROLLED for (int half = WIDE_LANES / 2; half; half /= 2) {
            sums[0] += exchanged_F64(sums[0], half);
        }
        out[r] = (float)sums[0][0];
    }
}

/* Adds each of `count` vectors' worth of columns, all the way down, to its sum. */
INLINE void sum_down(double *totals, const char *in, ptrdiff_t pitch, int rows, int count,
                     bool squares) {
    Doubles sums[ABREAST];
    UNROLLED for (int i = 0; i < count; i++) {
        memcpy(&sums[i], totals + i * WIDE_LANES, sizeof(Doubles));
    }
    for (int r = 0; r < rows; r++, in += pitch) {
        const Singles *row = (const Singles *)in;
        UNROLLED for (int i = 0; i < count; i++) sums[i] += terms(row[i], squares);
    }
    UNROLLED for (int i = 0; i < count; i++) {
        memcpy(totals + i * WIDE_LANES, &sums[i], sizeof(Doubles));
    }
}

INLINE void sum_columns(Tally t, const char *in, ptrdiff_t pitch, int rows, int columns,
                        bool squares, const Reducer *plain) {
    UNROLLED for (int count = ABREAST; count; count /= 2) {
        for (int width = count * WIDE_LANES; columns >= width; columns -= width) {
            sum_down((double *)t.high, in, pitch, rows, count, squares);
            t.high += width * sizeof(double);
            in += width * sizeof(float);
        }
    }
    if (columns) plain->feed(t, in, pitch, rows, columns, 0);
}

#define DEFINE_SUMS(name, squares)                                                           \
    DEFINE_ROWS(name, sum_rows((float *)out, in, pitch, rows, columns, squares))             \
    static void feed_##name(Tally t, const char *in, ptrdiff_t pitch, int rows, int columns, \
                            int64_t turn) {                                                  \
        (void)turn;                                                                          \
        sum_columns(t, in, pitch, rows, columns, squares, &plain_##name);                    \
    }
DEFINE_SUMS(sums_F32, false)
DEFINE_SUMS(squares_F32, true)

#define DT F32
#include "kernels/cpu/fold_rows.inc"
#define DT F64
#include "kernels/cpu/fold_rows.inc"

INSTALL(fold_rows) {
    REPLACE(table->fold[FOLD_SUM][DT_F32], sums_F32)
    REPLACE(table->sum_of_squares[DT_F32], squares_F32)
    quick_sums_F32.feed = feed_sums_F32;
    quick_squares_F32.feed = feed_squares_F32;
    install_F32(table);
    install_F64(table);
}
