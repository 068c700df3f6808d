/* blocked.c: the loops of device/cpu/blocked.h. */
#include "device/cpu/blocked.h"

#include "device/cpu/processor.h"
#include "kernels/cpu/isa.h"

enum { AHEAD = 4 }; /* rows of a strip, from what is read to what is requested */

#define DT F32
#include "kernels/cpu/blocked.inc"
#undef DT
#define DT F64
#include "kernels/cpu/blocked.inc"

INSTALL(blocked) {
    table->blocked[DT_F32] = &blocked_F32;
    table->blocked[DT_F64] = &blocked_F64;
}
