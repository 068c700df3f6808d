/* fold_sum.inc: the sum of T that is called NAME, held in Wide. */
#define High Wide
#define Low Wide
#define Out T
#define HAS_LOW COMPENSATED
#define IS_ARG 0
#define IDENTITY 0
#if COMPENSATED
/* Knuth's two-sum: the low part gathers exactly what each addition rounds off. It turns to NaN
 * beside an infinity, and is then left out. */
#define TAKE(h, l, value, turn)                         \
    do {                                                \
        Wide v = (value), s = (h) + v, taken = s - (h); \
        (l) += ((h) - (s - taken)) + (v - taken);       \
        (h) = s;                                        \
    } while (0)
#define MERGE(h, l, h2, l2) \
    do {                    \
        (l) += (l2);        \
        TAKE(h, l, h2, 0);  \
    } while (0)
#define RESULT(h, l) ((l) == (l) ? (h) + (l) : (h))
#else
#define TAKE(h, l, value, turn) (h) += (value)
#define MERGE(h, l, h2, l2) (h) += (h2)
#define RESULT(h, l) (h)
#endif
#include "kernels/cpu/reducer.inc"
