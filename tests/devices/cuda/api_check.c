/* Compiles only if each constant, prototype and symbol of api.h is that of NVIDIA's headers. */
#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

#include "device/cuda/api.h"

#define SAME_CONSTANT(name, value) _Static_assert((name) == (value), #name);
EACH_CUDA_CONSTANT(SAME_CONSTANT)

/* The headers give a function its suffix with a macro. If ours is another, the last line names an
 * enumerator that was not declared. */
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#define SAME_FUNCTION(function, symbol, ...)                                                   \
    _Static_assert(_Generic(&function, CuStatus(*)(__VA_ARGS__) : 1, default : 0), #function); \
    enum { symbol = 1 };                                                                       \
    _Static_assert(PASTE(symbol_, function), #function);

#define SAME_CU(name, suffix, ...) SAME_FUNCTION(cu##name, symbol_cu##name##suffix, __VA_ARGS__)
#define SAME_NVRTC(name, suffix, ...) \
    SAME_FUNCTION(nvrtc##name, symbol_nvrtc##name##suffix, __VA_ARGS__)
#define SAME_CUBLAS(name, suffix, ...) \
    SAME_FUNCTION(cublas##name, symbol_cublas##name##suffix, __VA_ARGS__)
EACH_CU_FUNCTION(SAME_CU)
EACH_NVRTC_FUNCTION(SAME_NVRTC)
EACH_CUBLAS_FUNCTION(SAME_CUBLAS)
