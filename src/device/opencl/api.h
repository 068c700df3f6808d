/* api.h: the little of OpenCL 1.2 that the driver uses, so that tns builds without its headers.
 * tests/devices/opencl_api_check.c holds each of these against Khronos's own. */
#pragma once

#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): Khronos's tags make the types theirs
typedef struct _cl_platform_id *ClPlatform;
typedef struct _cl_device_id *ClDevice;
typedef struct _cl_context *ClContext;
typedef struct _cl_command_queue *ClQueue;
typedef struct _cl_mem *ClMemory;
typedef struct _cl_program *ClProgram;
typedef struct _cl_kernel *ClKernel;
typedef struct _cl_event *ClEvent;
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

// clang-format off
#define EACH_CL_CONSTANT(X)                    \
    X(MEM_OBJECT_ALLOCATION_FAILURE, -4)       \
    X(OUT_OF_RESOURCES, -5)                    \
    X(OUT_OF_HOST_MEMORY, -6)                  \
    X(DEVICE_TYPE_GPU, 1 << 2)                 \
    X(DEVICE_TYPE_CPU, 1 << 1)                 \
    X(DEVICE_TYPE_ACCELERATOR, 1 << 3)         \
    X(DEVICE_TYPE, 0x1000)                     \
    X(DEVICE_MAX_COMPUTE_UNITS, 0x1002)        \
    X(DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)      \
    X(DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010)       \
    X(DEVICE_SINGLE_FP_CONFIG, 0x101B)         \
    X(DEVICE_GLOBAL_MEM_SIZE, 0x101F)          \
    X(DEVICE_NAME, 0x102B)                     \
    X(DRIVER_VERSION, 0x102D)                  \
    X(DEVICE_VERSION, 0x102F)                  \
    X(DEVICE_DOUBLE_FP_CONFIG, 0x1032)         \
    X(FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 1 << 7) \
    X(MEM_READ_WRITE, 1 << 0)                  \
    X(MEM_READ_ONLY, 1 << 2)                   \
    X(MEM_COPY_HOST_PTR, 1 << 5)               \
    X(PROGRAM_BINARY_SIZES, 0x1165)            \
    X(PROGRAM_BINARIES, 0x1166)                \
    X(PROGRAM_BUILD_LOG, 0x1183)

#define EACH_CL_FUNCTION(X)                                                                        \
    X(int32_t, GetPlatformIDs, uint32_t, ClPlatform *, uint32_t *)                                 \
    X(int32_t, GetDeviceIDs, ClPlatform, uint64_t, uint32_t, ClDevice *, uint32_t *)               \
    X(int32_t, GetDeviceInfo, ClDevice, uint32_t, size_t, void *, size_t *)                        \
    X(ClContext, CreateContext, const intptr_t *, uint32_t, const ClDevice *,                      \
      void (*)(const char *, const void *, size_t, void *), void *, int32_t *)                     \
    X(ClQueue, CreateCommandQueue, ClContext, ClDevice, uint64_t, int32_t *)                       \
    X(ClMemory, CreateBuffer, ClContext, uint64_t, size_t, void *, int32_t *)                      \
    X(int32_t, EnqueueWriteBuffer, ClQueue, ClMemory, uint32_t, size_t, size_t, const void *,      \
      uint32_t, const ClEvent *, ClEvent *)                                                        \
    X(int32_t, EnqueueReadBuffer, ClQueue, ClMemory, uint32_t, size_t, size_t, void *, uint32_t,   \
      const ClEvent *, ClEvent *)                                                                  \
    X(ClProgram, CreateProgramWithSource, ClContext, uint32_t, const char **, const size_t *,      \
      int32_t *)                                                                                   \
    X(ClProgram, CreateProgramWithBinary, ClContext, uint32_t, const ClDevice *, const size_t *,   \
      const unsigned char **, int32_t *, int32_t *)                                                \
    X(int32_t, BuildProgram, ClProgram, uint32_t, const ClDevice *, const char *,                  \
      void (*)(ClProgram, void *), void *)                                                         \
    X(int32_t, GetProgramInfo, ClProgram, uint32_t, size_t, void *, size_t *)                      \
    X(int32_t, GetProgramBuildInfo, ClProgram, ClDevice, uint32_t, size_t, void *, size_t *)       \
    X(ClKernel, CreateKernel, ClProgram, const char *, int32_t *)                                  \
    X(int32_t, SetKernelArg, ClKernel, uint32_t, size_t, const void *)                             \
    X(int32_t, EnqueueNDRangeKernel, ClQueue, ClKernel, uint32_t, const size_t *, const size_t *,  \
      const size_t *, uint32_t, const ClEvent *, ClEvent *)                                        \
    X(int32_t, Flush, ClQueue)                                                                     \
    X(int32_t, Finish, ClQueue)                                                                    \
    X(int32_t, ReleaseKernel, ClKernel)                                                            \
    X(int32_t, ReleaseProgram, ClProgram)                                                          \
    X(int32_t, ReleaseMemObject, ClMemory)                                                         \
    X(int32_t, ReleaseCommandQueue, ClQueue)                                                       \
    X(int32_t, ReleaseContext, ClContext)
// clang-format on

#define CL_CONSTANT(name, value) OPENCL_##name = (value),
enum { EACH_CL_CONSTANT(CL_CONSTANT) };

#define CL_MEMBER(Result, name, ...) \
    Result (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
typedef struct {
    EACH_CL_FUNCTION(CL_MEMBER)
} OpenCl;
