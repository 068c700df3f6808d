/* fold_extreme.inc: the EXTREME of T and where it first stands. BEATS orders two numbers, and
 * WORST loses to any. NaN beats every number. */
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
