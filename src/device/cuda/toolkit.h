/* toolkit.h: NVRTC and cuBLAS. They come with the CUDA toolkit rather than with the card's driver,
 * and are slow to load, so each is loaded when first needed. */
#pragma once

#include "device/cuda/api.h"
#include "device/gpu/driver.h"

/* What the toolkit has to suit. */
typedef struct {
    int release;    /* the driver's major version of CUDA: 13 */
    int capability; /* the card's: 90 for 9.0 */
} Target;

enum { OLDEST_RELEASE = 12, OLDEST_CAPABILITY = 70 };

/* As library_load, for the newest release that suits of a library such as "nvrtc". */
bool toolkit_load(Ctx *c, Target target, const char *library, const char *const *names,
                  void *table);

/* Arithmetic is IEEE's by default, but for contraction. */
#define NVRTC_ARITHMETIC "--fmad=false"

/* Adds to `image` a cubin; or PTX, for a card that is newer than NVRTC. */
bool nvrtc_compile(Ctx *c, Target target, const char *source, Text *image);

/* A card's cuBLAS. Start from (Blas){0}, and call with the card's context current. */
typedef struct {
    CublasHandle handle;
    bool tried;
} Blas;

/* As a driver's `gemm`. It declines if there is no cuBLAS. */
bool cublas_multiply(Ctx *c, Blas *blas, Target target, CuStream stream, const Gemm *gemm);
void cublas_close(Blas *blas);
