/* cublas.c: large products of floats. They accumulate in f32 or f64, and never in TF32. */
#include <limits.h>

#include "device/cuda/toolkit.h"

static Cublas cublas;

void cublas_close(Blas *blas) {
    if (blas->handle) cublas.Destroy(blas->handle);
    blas->handle = NULL;
}

static bool open_once(Blas *blas, Target target, CuStream stream) {
#define CUBLAS_NAME(name, suffix, ...) "cublas" #name #suffix,
    static const char *const names[] = {EACH_CUBLAS_FUNCTION(CUBLAS_NAME) NULL};
    static bool loaded;
    if (blas->tried) return blas->handle;
    blas->tried = true;
    loaded = loaded || toolkit_load(&(Ctx){0}, target, "cublas", names, &cublas);
    CublasHandle handle;
    if (!loaded || cublas.Create(&handle)) return false;
    blas->handle = handle;
    if (cublas.SetStream(handle, stream) ||
        cublas.SetMathMode(handle, NV_CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION))
        cublas_close(blas);
    return blas->handle;
}

/* cuBLAS is column-major: to it, a matrix with dense rows is its own transpose. */
typedef struct {
    void *first;
    unsigned operation; /* that gives the transpose */
    int leading;        /* 0 if cuBLAS cannot read it */
    long long batch;
} Operand;

/* The distance between lines, if each is dense and they do not overlap; else 0. */
static int leading(int64_t lines, int64_t line_step, int64_t length, int64_t step) {
    int64_t distance = lines == 1 ? length : line_step;
    return (length == 1 || step == 1) && distance >= length && distance <= INT_MAX ? (int)distance
                                                                                   : 0;
}

static Operand operand_of(const Gemm *gemm, Matrices x, int64_t rows, int64_t columns) {
    Operand operand = {(char *)x.memory + x.offset * (int64_t)dtype_size(gemm->dtype),
                       NV_CUBLAS_OP_N, leading(rows, x.row, columns, x.column), x.batch};
    if (!operand.leading) {
        operand.operation = NV_CUBLAS_OP_T;
        operand.leading = leading(columns, x.column, rows, x.row);
    }
    if (gemm->count > 1 && x.batch < 0) operand.leading = 0;
    return operand;
}

static bool fits(int64_t length) { return length > 0 && length <= INT_MAX; }

/* As the transposes: out' = b' @ a'. */
static CuStatus multiply(CublasHandle handle, const Gemm *gemm, Operand out, Operand a, Operand b) {
    static const float singles[] = {0, 1};
    static const double doubles[] = {0, 1};
    bool is_double = gemm->dtype == DT_F64;
    const void *alpha = is_double ? (const void *)&doubles[1] : &singles[1];
    const void *beta = is_double ? (const void *)&doubles[gemm->adds] : &singles[gemm->adds];
    unsigned type = is_double ? NV_CUDA_R_64F : NV_CUDA_R_32F;
    unsigned compute = is_double ? NV_CUBLAS_COMPUTE_64F : NV_CUBLAS_COMPUTE_32F;
    int m = (int)gemm->m, k = (int)gemm->k, n = (int)gemm->n;
    if (gemm->count == 1)
        return cublas.GemmEx(handle, b.operation, a.operation, n, m, k, alpha, b.first, type,
                             b.leading, a.first, type, a.leading, beta, out.first, type,
                             out.leading, compute, NV_CUBLAS_GEMM_DEFAULT);
    return cublas.GemmStridedBatchedEx(handle, b.operation, a.operation, n, m, k, alpha, b.first,
                                       type, b.leading, b.batch, a.first, type, a.leading, a.batch,
                                       beta, out.first, type, out.leading, out.batch,
                                       (int)gemm->count, compute, NV_CUBLAS_GEMM_DEFAULT);
}

bool cublas_multiply(Ctx *c, Blas *blas, Target target, CuStream stream, const Gemm *gemm) {
    Operand a = operand_of(gemm, gemm->a, gemm->m, gemm->k);
    Operand b = operand_of(gemm, gemm->b, gemm->k, gemm->n);
    Operand out = operand_of(gemm, gemm->out, gemm->m, gemm->n);
    bool is_float = gemm->dtype == DT_F32 || gemm->dtype == DT_F64;
    bool suits = is_float && fits(gemm->count) && fits(gemm->m) && fits(gemm->k) && fits(gemm->n) &&
                 a.leading && b.leading && out.leading && out.operation == NV_CUBLAS_OP_N;
    if (!suits || !open_once(blas, target, stream)) return false;
    CuStatus status = multiply(blas->handle, gemm, out, a, b);
    bool declines = status == NV_CUBLAS_STATUS_NOT_SUPPORTED ||
                    status == NV_CUBLAS_STATUS_ARCH_MISMATCH ||
                    status == NV_CUBLAS_STATUS_ALLOC_FAILED;
    if (status && !declines) refuse(c, ERR_DEVICE, "cuBLAS cannot multiply (error %u)", status);
    return !status;
}
