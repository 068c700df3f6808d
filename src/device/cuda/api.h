/* api.h: the little of CUDA's driver API, NVRTC and cuBLAS that the driver uses, so that tns builds
 * without their headers. tests/devices/cuda/api_check.c holds each of these against NVIDIA's own.
 *
 * A function's row has its name, the suffix of its symbol, and its parameters. It gives a status,
 * which is 0 for success. NVIDIA's enums are plain integers here. */
#pragma once

#include <stddef.h>

typedef unsigned CuStatus;
typedef unsigned long long CuAddress;
typedef struct CUctx_st *CuContext;
typedef struct CUstream_st *CuStream;
typedef struct CUevent_st *CuEvent;
typedef struct CUmod_st *CuModule;
typedef struct CUfunc_st *CuFunction;
typedef struct CUmemPoolHandle_st *CuPool;
typedef struct _nvrtcProgram *NvrtcProgram; // NOLINT(bugprone-reserved-identifier,cert-dcl*)
typedef struct cublasContext *CublasHandle;

// clang-format off
#define EACH_CUDA_CONSTANT(X)                                    \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                               \
    X(CUDA_ERROR_NOT_READY, 600)                                 \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)              \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)          \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)          \
    X(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 115)           \
    X(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 4)                      \
    X(CU_STREAM_NON_BLOCKING, 1)                                 \
    X(CU_EVENT_DISABLE_TIMING, 2)                                \
    X(NVRTC_ERROR_OUT_OF_MEMORY, 1)                              \
    X(CUBLAS_STATUS_ALLOC_FAILED, 3)                             \
    X(CUBLAS_STATUS_ARCH_MISMATCH, 8)                            \
    X(CUBLAS_STATUS_NOT_SUPPORTED, 15)                           \
    X(CUBLAS_OP_N, 0)                                            \
    X(CUBLAS_OP_T, 1)                                            \
    X(CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, 16)      \
    X(CUBLAS_COMPUTE_32F, 68)                                    \
    X(CUBLAS_COMPUTE_64F, 70)                                    \
    X(CUBLAS_GEMM_DEFAULT, -1)                                   \
    X(CUDA_R_32F, 0)                                             \
    X(CUDA_R_64F, 1)

#define EACH_CU_FUNCTION(X)                                                                        \
    X(Init, , unsigned)                                                                            \
    X(DriverGetVersion, , int *)                                                                   \
    X(GetErrorString, , CuStatus, const char **)                                                   \
    X(DeviceGetCount, , int *)                                                                     \
    X(DeviceGet, , int *, int)                                                                     \
    X(DeviceGetName, , char *, int, int)                                                           \
    X(DeviceGetAttribute, , int *, unsigned, int)                                                  \
    X(DeviceTotalMem, _v2, size_t *, int)                                                          \
    X(DeviceGetDefaultMemPool, , CuPool *, int)                                                    \
    X(DevicePrimaryCtxRetain, , CuContext *, int)                                                  \
    X(DevicePrimaryCtxRelease, _v2, int)                                                           \
    X(CtxSetCurrent, , CuContext)                                                                  \
    X(StreamCreate, , CuStream *, unsigned)                                                        \
    X(StreamQuery, , CuStream)                                                                     \
    X(StreamSynchronize, , CuStream)                                                               \
    X(StreamDestroy, _v2, CuStream)                                                                \
    X(EventCreate, , CuEvent *, unsigned)                                                          \
    X(EventRecord, , CuEvent, CuStream)                                                            \
    X(EventSynchronize, , CuEvent)                                                                 \
    X(EventDestroy, _v2, CuEvent)                                                                  \
    X(MemPoolSetAttribute, , CuPool, unsigned, void *)                                             \
    X(MemAlloc, _v2, CuAddress *, size_t)                                                          \
    X(MemFree, _v2, CuAddress)                                                                     \
    X(MemAllocAsync, , CuAddress *, size_t, CuStream)                                              \
    X(MemFreeAsync, , CuAddress, CuStream)                                                         \
    X(MemAllocHost, _v2, void **, size_t)                                                          \
    X(MemFreeHost, , void *)                                                                       \
    X(MemcpyHtoDAsync, _v2, CuAddress, const void *, size_t, CuStream)                             \
    X(MemcpyDtoHAsync, _v2, void *, CuAddress, size_t, CuStream)                                   \
    X(ModuleLoadData, , CuModule *, const void *)                                                  \
    X(ModuleGetFunction, , CuFunction *, CuModule, const char *)                                   \
    X(ModuleUnload, , CuModule)                                                                    \
    X(LaunchKernel, , CuFunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,      \
      unsigned, CuStream, void **, void **)

#define EACH_NVRTC_FUNCTION(X)                                                                     \
    X(GetNumSupportedArchs, , int *)                                                               \
    X(GetSupportedArchs, , int *)                                                                  \
    X(CreateProgram, , NvrtcProgram *, const char *, const char *, int, const char *const *,       \
      const char *const *)                                                                         \
    X(CompileProgram, , NvrtcProgram, int, const char *const *)                                    \
    X(GetProgramLogSize, , NvrtcProgram, size_t *)                                                 \
    X(GetProgramLog, , NvrtcProgram, char *)                                                       \
    X(GetCUBINSize, , NvrtcProgram, size_t *)                                                      \
    X(GetCUBIN, , NvrtcProgram, char *)                                                            \
    X(GetPTXSize, , NvrtcProgram, size_t *)                                                        \
    X(GetPTX, , NvrtcProgram, char *)                                                              \
    X(DestroyProgram, , NvrtcProgram *)

#define EACH_CUBLAS_FUNCTION(X)                                                                    \
    X(Create, _v2, CublasHandle *)                                                                 \
    X(Destroy, _v2, CublasHandle)                                                                  \
    X(SetStream, _v2, CublasHandle, CuStream)                                                      \
    X(SetMathMode, , CublasHandle, unsigned)                                                       \
    X(GemmEx, , CublasHandle, unsigned, unsigned, int, int, int, const void *,                     \
      const void *, unsigned, int, const void *, unsigned, int,                                    \
      const void *, void *, unsigned, int, unsigned, int)                                          \
    X(GemmStridedBatchedEx, , CublasHandle, unsigned, unsigned, int, int, int, const void *,       \
      const void *, unsigned, int, long long, const void *, unsigned, int, long long,              \
      const void *, void *, unsigned, int, long long, int, unsigned, int)
// clang-format on

#define NV_CONSTANT(name, value) NV_##name = (value),
enum { EACH_CUDA_CONSTANT(NV_CONSTANT) };

#define NV_MEMBER(name, suffix, ...) CuStatus (*name)(__VA_ARGS__);
typedef struct {
    EACH_CU_FUNCTION(NV_MEMBER)
} Cuda;
typedef struct {
    EACH_NVRTC_FUNCTION(NV_MEMBER)
} Nvrtc;
typedef struct {
    EACH_CUBLAS_FUNCTION(NV_MEMBER)
} Cublas;
