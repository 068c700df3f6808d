/* order.c: the loops of order_loops.h. */
#include <pthread.h>

#include "base/interrupt.h"
#include "device/cpu/order_loops.h"
#include "kernels/cpu/isa.h"

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* Instrumented, the unrolled networks would be slow to compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || \
    defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
#define UNROLLED
#elif defined(__clang__)
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

#define DT I32
#define KEY_BYTES 4
#define BY_WIDTH(narrow, wide) narrow
#include "kernels/cpu/order_keys.inc"
#define DT I64
#define KEY_BYTES 8
#define BY_WIDTH(narrow, wide) wide
#include "kernels/cpu/order_keys.inc"

#define DT I8
#define KEY I32
#include "kernels/cpu/order_coding.inc"
#define DT I16
#define KEY I32
#include "kernels/cpu/order_coding.inc"
#define DT I32
#define KEY I32
#include "kernels/cpu/order_coding.inc"
#define DT I64
#define KEY I64
#include "kernels/cpu/order_coding.inc"

INSTALL(order) {
    table->order[0] = &order_I8;
    table->order[1] = &order_I16;
    table->order[2] = &order_I32;
    table->order[3] = &order_I64;
}
