/* fold_order.inc: min, max, argmin and argmax of T, if it has an order. */
#if FAMILY != COMPLEXES
#if FAMILY == FLOATS
#define IS_NAN(x) ((x) != (x))
#define HIGHEST ((T)INFINITY)
#define LOWEST (-HIGHEST)
#else
#define IS_NAN(x) 0
#define HIGHEST ((T)(UINT64_MAX >> (64 - 8 * sizeof(T) + ((T)-1 < 1))))
#define LOWEST ((T)~HIGHEST)
#endif

#define EXTREME min
#define BEATS <
#define WORST HIGHEST
#include "kernels/cpu/fold_extreme.inc"

#define EXTREME max
#define BEATS >
#define WORST LOWEST
#include "kernels/cpu/fold_extreme.inc"

#undef IS_NAN
#undef HIGHEST
#undef LOWEST
#endif
