/* dialect.k: the words that let one text be Metal, CUDA and OpenCL C. It stands before every
 * kernel, after a definition of PARAMETER_WORDS.
 *
 * Stay within C99, with no recursion, goto, vector literal or variable outside a function. Suffix
 * float literals with f. Give every pointer an address space. Declare SHARED arrays in the body of
 * the kernel. Pick between structs with `if`, not `?:`.
 * Never name anything half, kernel, device, constant, thread, global or local.
 *
 *     KERNEL(OUT(f32, y, 0) IN(f32, x, 1), 2) {
 *         if (THREAD_ID < P(0)) y[THREAD_ID] = x[THREAD_ID];
 *     }
 *
 * A kernel's buffers take the slots from 0, and its parameters the next. P(i) is the ith of those,
 * an i64. It runs as a line of whole groups of GROUP_SIZE threads, with at most 16 KiB of
 * SHARED. */
#define GROUP_SIZE 256

#if defined(__METAL_VERSION__)

#include <metal_stdlib>
using namespace metal;
#pragma METAL fp contract(off)
#define KERNEL(buffers, slot)                                                          \
    [[max_total_threads_per_threadgroup(GROUP_SIZE)]]                                  \
    kernel void run(buffers constant long *parameters_ [[buffer(slot)]],               \
                    uint3 group_ [[threadgroup_position_in_grid]],                     \
                    uint3 groups_ [[threadgroups_per_grid]],                           \
                    uint3 place_ [[thread_position_in_threadgroup]])
#define IN(T, name, slot) device const T *name [[buffer(slot)]],
#define OUT(T, name, slot) device T *name [[buffer(slot)]],
#define P(i) parameters_[i]
#define FUNCTION static inline
#define GLOBAL device
#define SHARED threadgroup
#define IN_SHARED threadgroup /* for pointers, as are the next */
#define PRIVATE thread
#define GROUP_ID group_.x
#define GROUP_COUNT groups_.x
#define LOCAL_ID place_.x
#define BARRIER() threadgroup_barrier(mem_flags::mem_threadgroup)
#define MATH(name) precise::name
#define F32_BITS(x) as_type<uint>(x)
#define F32_OF_BITS(x) as_type<float>(x)
FUNCTION float widen_half(ushort bits) { return (float)as_type<half>(bits); }
FUNCTION ushort round_to_half(float x) { return as_type<ushort>((half)x); }
typedef long i64;
typedef ulong u64;

#elif defined(__CUDACC_RTC__)

struct Parameters {
    long long words[PARAMETER_WORDS];
};
#define KERNEL(buffers, slot)                                 \
    extern "C" __global__ __launch_bounds__(GROUP_SIZE) void run( \
        buffers const __grid_constant__ Parameters parameters_)
#define IN(T, name, slot) const T *name,
#define OUT(T, name, slot) T *name,
#define P(i) parameters_.words[i]
#define FUNCTION static __device__ inline
#define GLOBAL
#define SHARED __shared__
#define IN_SHARED
#define PRIVATE
#define GROUP_ID blockIdx.x
#define GROUP_COUNT gridDim.x
#define LOCAL_ID threadIdx.x
#define BARRIER() __syncthreads()
#define MATH(name) name
#define F32_BITS(x) __float_as_uint(x)
#define F32_OF_BITS(x) __uint_as_float(x)
FUNCTION float widen_half(unsigned short bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}
FUNCTION unsigned short round_to_half(float x) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}
#define HAS_F64
#define F64_BITS(x) ((u64)__double_as_longlong(x))
#define F64_OF_BITS(x) __longlong_as_double((i64)(x))
typedef long long i64;
typedef unsigned long long u64;

#else

#pragma OPENCL FP_CONTRACT OFF
/* One text tests floats and integers alike for NaN. */
#pragma clang diagnostic ignored "-Wtautological-compare"
/* OpenCL promises room for only 1 KiB of arguments. The driver knows of this number. */
#if PARAMETER_WORDS > 96
#define PARAMETERS_ __constant long *parameters_
#define P(i) parameters_[i]
#else
typedef struct {
    long words[PARAMETER_WORDS];
} Parameters;
#define PARAMETERS_ const Parameters parameters_
#define P(i) parameters_.words[i]
#endif
#define KERNEL(buffers, slot) \
    __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void run(buffers PARAMETERS_)
#define IN(T, name, slot) __global const T *name,
#define OUT(T, name, slot) __global T *name,
#define FUNCTION static inline
#define GLOBAL __global
#define SHARED __local
#define IN_SHARED __local
#define PRIVATE __private
#define GROUP_ID ((u32)get_group_id(0))
#define GROUP_COUNT ((u32)get_num_groups(0))
#define LOCAL_ID ((u32)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define MATH(name) name
#define F32_BITS(x) as_uint(x)
#define F32_OF_BITS(x) as_float(x)
FUNCTION float widen_half(ushort bits) { return vload_half(0, (const half *)&bits); }
FUNCTION ushort round_to_half(float x) {
    ushort bits;
    vstore_half_rte(x, 0, (half *)&bits);
    return bits;
}
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HAS_F64
#define F64_BITS(x) as_ulong(x)
#define F64_OF_BITS(x) as_double(x)
#endif
typedef long i64;
typedef ulong u64;

#endif

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned int u32;
typedef float f32;
#ifdef HAS_F64
typedef double f64;
#endif

#define THREAD_ID ((i64)GROUP_ID * GROUP_SIZE + LOCAL_ID)
#define THREAD_COUNT ((i64)GROUP_COUNT * GROUP_SIZE)
