/* cublas.c: the stand-in for cuBLAS. It multiplies f32 and f64 in plain loops, checks its arguments
 * by the rules of cuBLAS's manual, and declines other types. */
#include <cublas_v2.h>
#include <stdint.h>

#include "standin.h"

struct cublasContext {
    CUcontext context;
    CUstream stream;
};

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    CALL();
    *handle = standin_new(sizeof **handle);
    (*handle)->context = standin_context();
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    REQUIRE(handle->context == standin_context());
    standin_delete(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    CALL();
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
    CALL();
    REQUIRE(handle && mode == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    return CUBLAS_STATUS_SUCCESS;
}

/* Column-major, with steps in bytes. */
typedef struct {
    char *first;
    long long row, column, batch;
} Matrix;

typedef struct {
    int size, m, n, k, count;
    double alpha, beta;
    Matrix a, b, c;
} Product;

static double number_at(const void *at, int size) {
    return size == sizeof(float) ? *(const float *)at : *(const double *)at;
}

static char *element(Matrix x, int batch, int row, int column) {
    return x.first + batch * x.batch + row * x.row + column * x.column;
}

static CUresult multiply(void *data) {
    const Product *p = data;
    for (int batch = 0; batch < p->count; batch++) {
        for (int i = 0; i < p->m * p->n; i++) {
            int row = i % p->m, column = i / p->m;
            double sum = 0;
            for (int j = 0; j < p->k; j++)
                sum += number_at(element(p->a, batch, row, j), p->size) *
                       number_at(element(p->b, batch, j, column), p->size);
            void *c = element(p->c, batch, row, column);
            sum = p->alpha * sum + (p->beta ? p->beta * number_at(c, p->size) : 0);
            if (p->size == sizeof(float))
                *(float *)c = (float)sum;
            else
                *(double *)c = sum;
        }
    }
    return CUDA_SUCCESS;
}

static Matrix matrix(const Product *p, const void *first, cublasOperation_t operation, int rows,
                     int columns, long long leading, long long stride) {
    bool is_plain = operation == CUBLAS_OP_N;
    REQUIRE((is_plain || operation == CUBLAS_OP_T) && leading >= (is_plain ? rows : columns));
    REQUIRE(stride >= 0 && (uintptr_t)first % (size_t)p->size == 0);
    Matrix x = {(char *)first, (is_plain ? 1 : leading) * p->size,
                (is_plain ? leading : 1) * p->size, stride * p->size};
    char *end = element(x, p->count - 1, rows - 1, columns - 1) + p->size;
    REQUIRE(standin_is_on_card((uintptr_t)first, (size_t)(end - x.first)));
    return x;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k,
                                          const void *alpha, const void *A, cudaDataType Atype,
                                          int lda, long long strideA, const void *B,
                                          cudaDataType Btype, int ldb, long long strideB,
                                          const void *beta, void *C, cudaDataType Ctype, int ldc,
                                          long long strideC, int batchCount,
                                          cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
    CALL();
    bool is_double = Atype == CUDA_R_64F;
    REQUIRE(handle->context == standin_context() && Atype == Btype && Atype == Ctype);
    REQUIRE(computeType == (is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F));
    REQUIRE(algo == CUBLAS_GEMM_DEFAULT && m > 0 && n > 0 && k > 0 && batchCount > 0);
    REQUIRE(batchCount == 1 || strideC >= (long long)m * n);
    if (!is_double && Atype != CUDA_R_32F) return CUBLAS_STATUS_NOT_SUPPORTED;
    int size = is_double ? sizeof(double) : sizeof(float);
    Product p = {size, m, n, k, batchCount, number_at(alpha, size), .beta = number_at(beta, size)};
    p.a = matrix(&p, A, transa, m, k, lda, strideA);
    p.b = matrix(&p, B, transb, k, n, ldb, strideB);
    p.c = matrix(&p, C, CUBLAS_OP_N, m, n, ldc, strideC);
    return standin_queue(handle->stream, multiply, &p, sizeof p) ? CUBLAS_STATUS_EXECUTION_FAILED
                                                                 : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void *alpha,
                            const void *A, cudaDataType Atype, int lda, const void *B,
                            cudaDataType Btype, int ldb, const void *beta, void *C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo) {
    return cublasGemmStridedBatchedEx(handle, transa, transb, m, n, k, alpha, A, Atype, lda, 0, B,
                                      Btype, ldb, 0, beta, C, Ctype, ldc, 0, 1, computeType, algo);
}
