/* vectors.h: what the compilers' vector types lack, for whole vectors of F32 and F64.
 *   fused(a, b, c)      a * b + c, with one rounding where the processor has that
 *   max(a, b), min      may give either operand, if one is NaN or both are zeros
 *   equal_lanes(a, b)   a bit for each lane that is equal
 *   exchanged(a, n)     each lane changes places with the one n away, for a constant power of two
 *   widened(a)          half a vector of F32, as F64 */
#pragma once

// clang-format off
#if defined(__AVX512F__)
#include <immintrin.h>
#define X86(name)             _mm512_##name
#define equal_lanes_F32(a, b) _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ)
#define equal_lanes_F64(a, b) _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ)
#define widened(a)            _mm512_cvtps_pd(a)
#define exchanged_F32(a, n)                              \
    ((n) == 8   ? _mm512_shuffle_f32x4(a, a, 0x4e)       \
     : (n) == 4 ? _mm512_shuffle_f32x4(a, a, 0xb1)       \
     : (n) == 2 ? _mm512_permute_ps(a, 0x4e) : _mm512_permute_ps(a, 0xb1))
#elif defined(__AVX2__)
#include <immintrin.h>
#define X86(name)             _mm256_##name
#define widened(a)            _mm256_cvtps_pd(a)
#define exchanged_F32(a, n)                              \
    ((n) == 4   ? _mm256_permute2f128_ps(a, a, 1)        \
     : (n) == 2 ? _mm256_permute_ps(a, 0x4e) : _mm256_permute_ps(a, 0xb1))
#elif defined(__x86_64__)
#include <emmintrin.h>
#define X86(name)             _mm_##name
#define widened(a)            ((__m128d){(a)[0], (a)[1]})
#define exchanged_F32(a, n)   ((n) == 2 ? _mm_shuffle_ps(a, a, 0x4e) : _mm_shuffle_ps(a, a, 0xb1))
#else
#include <arm_neon.h>
#define max_F32               vmaxq_f32
#define max_F64               vmaxq_f64
#define min_F32               vminq_f32
#define min_F64               vminq_f64
#define equal_lanes_F32(a, b) vaddvq_u32(vceqq_f32(a, b) & (uint32x4_t){1, 2, 4, 8})
#define equal_lanes_F64(a, b) (unsigned)vaddvq_u64(vceqq_f64(a, b) & (uint64x2_t){1, 2})
#define widened(a)            vcvt_f64_f32(a)
#define exchanged_F32(a, n)   ((n) == 2 ? vextq_f32(a, a, 2) : vrev64q_f32(a))
#define exchanged_F64(a, n)   vextq_f64(a, a, 1)
#endif

#ifdef __x86_64__
#define max_F32               X86(max_ps)
#define max_F64               X86(max_pd)
#define min_F32               X86(min_ps)
#define min_F64               X86(min_pd)
#define exchanged_F64(a, n)   X86(castps_pd)(exchanged_F32(X86(castpd_ps)(a), 2 * (n)))
#endif

#ifndef equal_lanes_F32
#define equal_lanes_F32(a, b) (unsigned)X86(movemask_ps)((__typeof__(a))((a) == (b)))
#define equal_lanes_F64(a, b) (unsigned)X86(movemask_pd)((__typeof__(a))((a) == (b)))
#endif

#if defined(__AVX2__)
#define fused_F32             X86(fmadd_ps)
#define fused_F64             X86(fmadd_pd)
#elif defined(__aarch64__)
#define fused_F32(a, b, c)    vfmaq_f32(c, a, b)
#define fused_F64(a, b, c)    vfmaq_f64(c, a, b)
#else
#define fused_F32(a, b, c)    ((a) * (b) + (c))
#define fused_F64             fused_F32
#endif
// clang-format on
