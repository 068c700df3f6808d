/* window.c: the loops of window_loops.h. */
#include "device/cpu/window_loops.h"
#include "isa.h"

/* larger(a, b) is `b` where either is NaN, or else NaN. */
#if defined(__AVX512F__)
#define larger_F32 _mm512_max_ps
#define larger_F64 _mm512_max_pd
#elif defined(__AVX2__)
#define larger_F32 _mm256_max_ps
#define larger_F64 _mm256_max_pd
#elif defined(__aarch64__)
#define larger_F32 vmaxq_f32
#define larger_F64 vmaxq_f64
#else
#include <emmintrin.h>
#define larger_F32 _mm_max_ps
#define larger_F64 _mm_max_pd
#endif

/* Stores the lanes that have a bit in a mask. Without it, they go a few at a time. */
#if defined(__AVX512F__)
#define masked_store_F32 _mm512_mask_storeu_ps
#define masked_store_F64 _mm512_mask_storeu_pd
#elif defined(__AVX2__)
#define BIT(i) 1 << (i)
#define lanes_of(Lanes, bits) (__m256i)(((Lanes){K(each_lane)(BIT)} & (int)(bits)) != 0)
#define masked_store_F32(to, bits, v) _mm256_maskstore_ps(to, lanes_of(__v8si, bits), v)
#define masked_store_F64(to, bits, v) _mm256_maskstore_pd(to, lanes_of(__v4di, bits), v)
#endif

/* GCC would load a vector again for each use. */
#if defined(__AVX2__)
#define KEEP_IN_REGISTER(v) __asm__("" : "+v"(v))
#else
#define KEEP_IN_REGISTER(v) (void)(v)
#endif

#define COUNT_2(m, i) m(i), m((i) + 1)
#define COUNT_4(m, i) COUNT_2(m, i), COUNT_2(m, (i) + 2)
#define COUNT_8(m, i) COUNT_4(m, i), COUNT_4(m, (i) + 4)
#define COUNT_16(m, i) COUNT_8(m, i), COUNT_8(m, (i) + 8)

#define SAME(i) (i)
#define TWICE(i) 2 * (i)
#define HALF(i) (i) / 2
#define HALF_ON(i) ((i) + LANES) / 2

/* m(0), m(1) and so on, for each lane. */
#if VECTOR_BYTES == 64
#define each_lane_F32(m) COUNT_16(m, 0)
#define each_lane_F64(m) COUNT_8(m, 0)
#elif VECTOR_BYTES == 32
#define each_lane_F32(m) COUNT_8(m, 0)
#define each_lane_F64(m) COUNT_4(m, 0)
#else
#define each_lane_F32(m) COUNT_4(m, 0)
#define each_lane_F64(m) COUNT_2(m, 0)
#endif

#define UNROLLED_FULLY _Pragma("GCC unroll 16")

#define DT F32
#include "window.inc"
#undef DT
#define DT F64
#include "window.inc"
#undef DT

INSTALL(window) {
    table->window[DT_F32] = &window_F32;
    table->window[DT_F64] = &window_F64;
}
