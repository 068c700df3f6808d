/* fold_arithmetic.inc: sum and prod of T, held in Wide. */
#define NAME sum
#include "kernels/cpu/fold_sum.inc"

#ifdef IS_FLOAT
#define NAME sum_of_squares
#define SQUARES
#include "kernels/cpu/fold_sum.inc"
#endif

#define NAME prod
#define High Wide
#define Low Wide
#define Out T
#define HAS_LOW 0
#define IS_ARG 0
#define IDENTITY 1
#define TAKE(h, l, value, turn) (h) = PASTE(times_, Wide)(h, value)
#define MERGE(h, l, h2, l2) TAKE(h, l, h2, 0)
#define RESULT(h, l) (h)
#include "kernels/cpu/reducer.inc"

#undef DT
#undef IS_FLOAT
#undef Wide
#undef COMPENSATED
