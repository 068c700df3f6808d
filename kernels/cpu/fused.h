/* fused.h: a * b + c for whole vectors, with one rounding where the processor has that. */
#pragma once

#if defined(__AVX512F__)
#include <immintrin.h>
#define fused_F32 _mm512_fmadd_ps
#define fused_F64 _mm512_fmadd_pd
#elif defined(__AVX2__)
#include <immintrin.h>
#define fused_F32 _mm256_fmadd_ps
#define fused_F64 _mm256_fmadd_pd
#elif defined(__aarch64__)
#include <arm_neon.h>
#define fused_F32(a, b, c) vfmaq_f32(c, a, b)
#define fused_F64(a, b, c) vfmaq_f64(c, a, b)
#else
#define fused_F32(a, b, c) ((a) * (b) + (c))
#define fused_F64 fused_F32
#endif
