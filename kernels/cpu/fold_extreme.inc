/* fold_extreme.inc: the EXTREME of T and where it first stands. BEATS orders two numbers, and
 * WORST loses to any. NaN beats every number. */
#if FAMILY == FLOATS
#define HAS_SHORTCUT
/* The order matters only among NaNs and between the two zeros. Failing those, a long row can go
 * through more lanes, by the processor's own instruction. Its sum is NaN if any element is. */
INLINE bool PASTE(PASTE(EXTREME, _shortcut_), DT)(const T *row, int columns, T *result) {
    enum { WIDE = 128 / sizeof(T), HALF = WIDE / 2 };
    if (columns < 4 * WIDE) return false;
    T best[WIDE], nans[HALF];
    SIMD for (int i = 0; i < WIDE; i++) best[i] = WORST;
    SIMD for (int i = 0; i < HALF; i++) nans[i] = 0;
    for (int done = 0; done < columns; done += WIDE) {
        const T *in = row + (done + WIDE <= columns ? done : columns - WIDE);
        SIMD for (int i = 0; i < WIDE; i++) best[i] = best[i] BEATS in[i] ? best[i] : in[i];
        SIMD for (int i = 0; i < HALF; i++) nans[i] += in[i] + in[i + HALF];
    }
#pragma GCC unroll 5
    for (int half = HALF; half; half /= 2) {
        SIMD for (int i = 0; i < half; i++) {
            best[i] = best[i] BEATS best[i + half] ? best[i] : best[i + half];
            if (half < HALF) nans[i] += nans[i + half];
        }
    }
    *result = best[0];
    return best[0] != 0 && !IS_NAN(nans[0]);
}
#endif

#define NAME EXTREME
#define High T
#define Low T
#define Out T
#define HAS_LOW 0
#define IS_ARG 0
#define IDENTITY WORST
#define TAKE(h, l, value, turn) (h) = (((value)BEATS(h)) | IS_NAN(value)) ? (value) : (h)
#define MERGE(h, l, h2, l2) TAKE(h, l, h2, 0)
#define RESULT(h, l) (h)
#include "kernels/cpu/reducer.inc"

#define NAME PASTE(arg, EXTREME)
#define High T
#define Low int64_t
#define Out int64_t
#define HAS_LOW 1
#define IS_ARG 1
#define IDENTITY WORST
#define WINS(a, b) (((a)BEATS(b)) | (IS_NAN(a) & !IS_NAN(b)))
#define TAKE_IF(wins, h, l, value, place) \
    do {                                  \
        bool won = (wins);                \
        (h) = won ? (value) : (h);        \
        (l) = won ? (place) : (l);        \
    } while (0)
#define TAKE(h, l, value, turn) TAKE_IF(WINS(value, h), h, l, value, turn)
#define MERGE(h, l, h2, l2) TAKE_IF(WINS(h2, h) | (!WINS(h, h2) & ((l2) < (l))), h, l, h2, l2)
#define RESULT(h, l) (l)
#include "kernels/cpu/reducer.inc"

#undef EXTREME
#undef BEATS
#undef WORST
