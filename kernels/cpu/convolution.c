/* convolution.c: the loops of device/cpu/convolution_loops.h. */
#include "device/cpu/convolution_loops.h"
#include "kernels/cpu/isa.h"

#define DT F32
#include "kernels/cpu/convolution.inc"
#undef DT
#define DT F64
#include "kernels/cpu/convolution.inc"

INSTALL(convolution) {
    table->convolution[DT_F32] = &convolution_F32;
    table->convolution[DT_F64] = &convolution_F64;
}
