/* Compiles only if each constant and prototype of api.h is that of Khronos's headers. */
#define CL_TARGET_OPENCL_VERSION 120
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

#include "device/opencl/api.h"

#define SAME_CONSTANT(name, value) _Static_assert(CL_##name == (value), #name);
EACH_CL_CONSTANT(SAME_CONSTANT)

#define SAME_FUNCTION(Result, name, ...) \
    _Static_assert(_Generic(&cl##name, Result(*)(__VA_ARGS__) : 1, default : 0), #name);
EACH_CL_FUNCTION(SAME_FUNCTION)
