/* lapack.h: calls to the Fortran symbols of OpenBLAS, which need no header.
 * LAPACK complains on standard output of a bad argument, and may loop for ever on a NaN, so it is
 * given only sizes that have been checked and matrices that are finite. */
#pragma once

#include "tensor/dtype.h"

/* Each has its name for real types, and for complex ones if it serves them. */
// clang-format off
#define EACH_LAPACK(X)                                                                \
    X(axpy, axpy) X(swap, swap) X(gemm, gemm) X(syrk, herk) X(trsm, trsm)             \
    X(lascl, lascl) X(lassq, lassq) X(getrf, getrf) X(potrf, potrf)                   \
    X(geqr2, geqr2) X(org2r, ung2r) X(geqrt3, geqrt3) X(larft, larft) X(larfb, larfb) \
    X(syevd, heevd) X(gesdd, gesdd) X(geev, geev) X(sterf, ) X(stedc, ) X(bdsdc, )
// clang-format on

typedef enum {
#define X(real, complex) LAPACK_##real,
    EACH_LAPACK(X)
#undef X
        LAPACK_COUNT
} LapackId;

/* Whether they are all there. Safe on any thread. */
bool lapack_open(void);

/* Every argument is a pointer. Those that are NULL are left out, so one call serves a real
 * routine and a complex one that takes an array more or less. */
#define LAPACK(name, dtype, ...)                                     \
    lapack_call(LAPACK_##name, dtype, (const void *[]){__VA_ARGS__}, \
                COUNT_OF(((const void *[]){__VA_ARGS__})))
#define INT(value) (&(int){(int)(value)})
#define NUMBER(dtype, value) ((Scalar[]){scalar_from_double(dtype, value)})

void lapack_call(LapackId id, DType dtype, const void *const *arguments, size_t count);

/* Lets OpenBLAS use so many threads of its own, for a long call that our pool cannot share out.
 * Only the thread that has the device may, while the pool is idle, and it must set 1 again. */
void lapack_use_threads(int count);
