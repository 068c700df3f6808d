/* fourier.c: the loops of fourier_loops.h. */
#include "device/cpu/fourier_loops.h"
#include "isa.h"
#include "kernels/cpu/vectors.h"

#define UNROLLED_FULLY _Pragma("GCC unroll 16")

#define DT F32
#define Index int32_t
#include "fourier.inc"
#define DT F64
#define Index int64_t
#include "fourier.inc"

INSTALL(fourier) {
    table->fourier[DT_C64] = &fourier_F32;
    table->fourier[DT_C128] = &fourier_F64;
}
