#include "device/cpu/blas.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/library.h"

/* The Fortran interface: everything goes by pointer, so one signature serves all four types. */
typedef void Gemm(const char *transpose_a, const char *transpose_b, const int *m, const int *n,
                  const int *k, const void *alpha, const void *a, const int *lda, const void *b,
                  const int *ldb, const void *beta, void *c, const int *ldc);
typedef void Gemv(const char *transpose, const int *m, const int *n, const void *alpha,
                  const void *a, const int *lda, const void *x, const int *incx, const void *beta,
                  void *y, const int *incy);
typedef void Syrk(const char *triangle, const char *transpose, const int *n, const int *k,
                  const void *alpha, const void *a, const int *lda, const void *beta, void *c,
                  const int *ldc);

static void *library;
static struct {
    Gemm *gemm;
    Gemv *gemv;
    Syrk *syrk;
} blas[DTYPE_COUNT];

void blas_prepare(void) {
    setenv("OPENBLAS_NUM_THREADS", "1", 1); /* read as it loads, before it starts any */
    setenv("OMP_NUM_THREADS", "1", 1);
    setenv("OPENBLAS_THREAD_TIMEOUT", "20", 1); /* those it is lent spin for 2^20 cycles */
}

static void open_library(void) {
    static const char *const paths[] = {
#ifdef __APPLE__
        "/opt/homebrew/opt/openblas/lib/libopenblas.dylib",
        "/usr/local/opt/openblas/lib/libopenblas.dylib", "libopenblas.dylib",
#else
        "libopenblas.so.0", "libopenblas.so",
#endif
        NULL};
    static const char *const names[][4] = {{"sgemm_", "sgemv_", "ssyrk_"},
                                           {"dgemm_", "dgemv_", "dsyrk_"},
                                           {"cgemm_", "cgemv_", "csyrk_"},
                                           {"zgemm_", "zgemv_", "zsyrk_"}};
    static const DType types[] = {DT_F32, DT_F64, DT_C64, DT_C128};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (!(library = library_load(&(Ctx){0}, paths, names[i], &blas[types[i]]))) return;
}

static bool is_installed(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_library);
    return library != NULL;
}

bool blas_multiplies(DType dtype) {
    return dtype_is_inexact(dtype) && is_installed() && blas[dtype].gemm;
}

void *blas_symbol(const char *name) { return is_installed() ? dlsym(library, name) : NULL; }

const char *blas_description(void) {
    const char *(*config)(void) = (const char *(*)(void))blas_symbol("openblas_get_config");
    return config ? config() : "no OpenBLAS (some products will be slow)";
}

/* The distance between rows, in elements, if the rows are dense and do not overlap; else 0. */
static int leading(Plane matrix, int64_t rows, int64_t columns, int64_t size) {
    int64_t distance = rows == 1 ? columns : matrix.row / size;
    bool dense = columns == 1 || matrix.column == size;
    return dense && distance >= columns && distance <= INT_MAX ? (int)distance : 0;
}

/* BLAS is column-major: to it, a matrix with dense rows is its own transpose. */
typedef struct {
    bool dense_rows;
    int leading;
} Order;

static Order order_of(Plane matrix, int64_t rows, int64_t columns, int64_t size) {
    int distance = leading(matrix, rows, columns, size);
    if (distance) return (Order){true, distance};
    return (Order){false, leading(plane_flipped(matrix), columns, rows, size)};
}

bool blas_reads(Plane matrix, int64_t rows, int64_t columns, int64_t size) {
    return (uintptr_t)matrix.data % (size_t)size == 0 &&
           order_of(matrix, rows, columns, size).leading;
}

/* y += matrix @ x, where x and y step by the given numbers of bytes. */
static void times_vector(DType dtype, Plane matrix, int rows, int columns, Plane x, Plane y) {
    int64_t size = (int64_t)dtype_size(dtype);
    Scalar one = scalar_from_int(dtype, 1);
    Order order = order_of(matrix, rows, columns, size);
    int x_step = columns == 1 ? 1 : (int)(x.row / size),
        y_step = rows == 1 ? 1 : (int)(y.row / size);
    blas[dtype].gemv(order.dense_rows ? "T" : "N", order.dense_rows ? &columns : &rows,
                     order.dense_rows ? &rows : &columns, &one, matrix.data, &order.leading, x.data,
                     &x_step, &one, y.data, &y_step);
}

void blas_product(DType dtype, Plane c, Plane a, Plane b, int m, int k, int n, bool accumulate) {
    int64_t size = (int64_t)dtype_size(dtype);
    /* Told to scale c by 0, some versions multiply, and keep a NaN that happened to lie there. */
    for (int i = 0; !accumulate && (m == 1 || n == 1) && i < m; i++)
        memset(c.data + i * c.row, 0, (size_t)(n * size));
    if (n == 1) {
        times_vector(dtype, a, m, k, b, c);
    } else if (m == 1) {
        times_vector(dtype, plane_flipped(b), n, k, plane_flipped(a), plane_flipped(c));
    } else { /* as the transposes: c' = b' @ a' */
        Order left = order_of(b, k, n, size), right = order_of(a, m, k, size);
        int ldc = (int)(c.row / size);
        Scalar one = scalar_from_int(dtype, 1), beta = scalar_from_int(dtype, accumulate);
        blas[dtype].gemm(left.dense_rows ? "N" : "T", right.dense_rows ? "N" : "T", &n, &m, &k,
                         &one, b.data, &left.leading, a.data, &right.leading, &beta, c.data, &ldc);
    }
}

void blas_gram(DType dtype, Plane c, Plane a, int m, int k, bool accumulate) {
    int64_t size = (int64_t)dtype_size(dtype);
    Scalar one = scalar_from_int(dtype, 1);
    Order order = order_of(a, m, k, size);
    int ldc = (int)(c.row / size);
    for (int i = 0; !accumulate && i < m; i++) memset(c.data + i * c.row, 0, (size_t)(m * size));
    blas[dtype].syrk("L", order.dense_rows ? "T" : "N", &m, &k, &one, a.data, &order.leading, &one,
                     c.data, &ldc);
}
