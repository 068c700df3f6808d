/* product.c: matrix products for integers, and for floats too small to be worth a BLAS call. */
#include "kernels/cpu/scalar.h"

#define UNROLL _Pragma("GCC unroll 4")
enum { HEIGHT = 4 };

#define DT U8
#include "kernels/cpu/product.inc"
#define DT U16
#include "kernels/cpu/product.inc"
#define DT U32
#include "kernels/cpu/product.inc"
#define DT U64
#include "kernels/cpu/product.inc"
#define DT F32
#include "kernels/cpu/product.inc"
#define DT F64
#include "kernels/cpu/product.inc"

#define DT C64
#define MULTIPLY(a, b) COMPLEX_PRODUCT(float, a, b)
#include "kernels/cpu/product.inc"
#define DT C128
#define MULTIPLY(a, b) COMPLEX_PRODUCT(double, a, b)
#include "kernels/cpu/product.inc"

INSTALL(product) {
#define ENTER(dt) table->product[DT_##dt] = product_##dt;
    EACH_UNSIGNED(ENTER)
    ENTER(F32)
    ENTER(F64)
    ENTER(C64)
    ENTER(C128)
    for (DType t = 0; t < DTYPE_COUNT; t++) /* sums that wrap are blind to signs */
        if (dtype_kind(t) == KIND_SIGNED)
            table->product[t] = table->product[dtype_of_bits(dtype_size(t))];
}
