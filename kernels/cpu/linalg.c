/* linalg.c: the loops of device/cpu/linalg_loops.h. */
#include <float.h>

#include "device/cpu/linalg_loops.h"
#include "kernels/cpu/isa.h"

typedef int32_t BitsF32;
typedef int64_t BitsF64;
#define Bits PASTE(Bits, DT)
#define Vector K(Vector)
#define Mask K(Mask)
#define EPSILON ((T)(sizeof(T) == 4 ? FLT_EPSILON : DBL_EPSILON))
/* A sum of squares above this has lost nothing to underflow. */
#define SAFE_SQUARE ((T)(sizeof(T) == 4 ? 1e-30 : 1e-290))
#define PRAGMA(text) _Pragma(#text)
#define SIMD_OR(bits) PRAGMA(omp simd reduction(| : bits))
#define EACH_LANE _Pragma("GCC unroll 16") for (int l = 0; l < LANES; l++)

enum { MOST_SWEEPS = 12 /* of Jacobi's rotations */, AT_ONCE = 4 /* columns, in a sweep */ };

#define DT F32
#include "kernels/cpu/linalg.inc"
#undef DT
#define DT F64
#include "kernels/cpu/linalg.inc"

INSTALL(linalg) {
    table->linalg[DT_F32] = &linalg_F32;
    table->linalg[DT_F64] = &linalg_F64;
}
