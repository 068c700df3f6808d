/* fold.c: reductions and scans. Single precision is summed in double, and double with its
 * rounding errors carried along, so a sum is nearly always the correctly rounded one. */
#include "kernels/cpu/scalar.h"

#define TEMPLATE "kernels/cpu/fold_order.inc"
#include "kernels/cpu/each_type.inc"

INLINE TypeU64 times_TypeU64(TypeU64 a, TypeU64 b) { return a * b; }
INLINE TypeF64 times_TypeF64(TypeF64 a, TypeF64 b) { return a * b; }
INLINE TypeC128 times_TypeC128(TypeC128 a, TypeC128 b) { return COMPLEX_PRODUCT(double, a, b); }

#define DT U64
#define Wide TypeU64
#define COMPENSATED 0
#include "kernels/cpu/fold_arithmetic.inc"

#define DT F32
#define IS_FLOAT
#define Wide TypeF64
#define COMPENSATED 0
#include "kernels/cpu/fold_arithmetic.inc"

#define DT F64
#define IS_FLOAT
#define Wide TypeF64
#define COMPENSATED 1
#include "kernels/cpu/fold_arithmetic.inc"

#define DT C64
#define Wide TypeC128
#define COMPENSATED 0
#include "kernels/cpu/fold_arithmetic.inc"

#define DT C128
#define Wide TypeC128
#define COMPENSATED 1
#include "kernels/cpu/fold_arithmetic.inc"

#define ENTER_ORDER_AS(dt, as)                                \
    table->fold[FOLD_MIN][DT_##dt] = &min_reducer_##as;       \
    table->fold[FOLD_MAX][DT_##dt] = &max_reducer_##as;       \
    table->fold[FOLD_ARGMIN][DT_##dt] = &argmin_reducer_##as; \
    table->fold[FOLD_ARGMAX][DT_##dt] = &argmax_reducer_##as;
#define ENTER_ARITHMETIC_AS(dt, as)                     \
    table->fold[FOLD_SUM][DT_##dt] = &sum_reducer_##as; \
    table->fold[FOLD_PROD][DT_##dt] = &prod_reducer_##as;
#define ENTER_ORDER(dt) ENTER_ORDER_AS(dt, dt)
#define ENTER_ARITHMETIC(dt) ENTER_ARITHMETIC_AS(dt, dt)

INSTALL(fold) {
    EACH_REAL(ENTER_ORDER)
    ENTER_ORDER_AS(BOOL, U8)
    ENTER_ARITHMETIC_AS(I64, U64)
    ENTER_ARITHMETIC(U64)
    ENTER_ARITHMETIC(F32)
    ENTER_ARITHMETIC(F64)
    ENTER_ARITHMETIC(C64)
    ENTER_ARITHMETIC(C128)
    table->sum_of_squares[DT_F32] = &sum_of_squares_reducer_F32;
    table->sum_of_squares[DT_F64] = &sum_of_squares_reducer_F64;
}
