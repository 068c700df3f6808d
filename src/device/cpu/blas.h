/* blas.h: OpenBLAS, opened on first use: linking it would triple the time that tns takes to
 * start. It runs single-threaded, on tiles from our own pool, since its threads spin. */
#pragma once

#include "device/cpu/loops.h"

/* Sets the environment for it, which is safe only before there are other threads. */
void blas_prepare(void);

/* Whether there is a BLAS for this type. The first call opens it. */
bool blas_multiplies(DType dtype);

/* Whether BLAS can read a matrix as it lies: aligned, and dense along its rows or its columns. */
bool blas_reads(Plane matrix, int64_t rows, int64_t columns, int64_t size);

/* c = a @ b, or c += a @ b. The rows of c are dense. Safe on any thread. */
void blas_product(DType dtype, Plane c, Plane a, Plane b, int m, int k, int n, bool accumulate);

/* The same for a @ a.T, but only on and above the diagonal. */
void blas_gram(DType dtype, Plane c, Plane a, int m, int k, bool accumulate);

/* Any symbol of the library, or NULL. */
void *blas_symbol(const char *name);

const char *blas_description(void);
