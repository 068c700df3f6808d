/* narrow_vector.c: the casts of narrow.c and cast.c for which the processor has instructions that
 * compilers do not find. They give the same bits, except within a NaN that they widen. */
#include "kernels/cpu/isa.h"

/* Defines a Loop that calls `convert` on each run of `width` elements. */
#define DEFINE_VECTOR_CAST(convert, width, to_size, from_size)                                   \
    static void loop_##convert(const Strip *out, const Strip *a, const Strip *b, const Strip *c, \
                               int rows, int columns) {                                          \
        (void)b, (void)c;                                                                        \
        Strip so = *out, si = *a;                                                                \
        for (int row = 0; row < rows; row++) {                                                   \
            char *to = so.data + row * so.pitch;                                                 \
            const char *from = si.data + row * si.pitch;                                         \
            for (int left = columns; left > 0; left -= GROUP) {                                  \
                _Pragma("GCC unroll 8") for (size_t i = 0; i < GROUP; i += (width))              \
                    convert(to + i * (to_size), from + i * (from_size));                         \
                to += (size_t)GROUP * (to_size), from += si.step;                                \
            }                                                                                    \
        }                                                                                        \
    }

#if defined(__AVX2__)
#include <immintrin.h>

INLINE __m128i load_half(const void *from) { return _mm_loadu_si128(from); }

INLINE void widen_f16(void *to, const void *from) {
    _mm256_storeu_ps(to, _mm256_cvtph_ps(load_half(from)));
}

INLINE void round_f16(void *to, const void *from) {
    _mm_storeu_si128(to, _mm256_cvtps_ph(_mm256_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
}

INLINE void widen_bf16(void *to, const void *from) {
    _mm256_storeu_si256(to, _mm256_slli_epi32(_mm256_cvtepu16_epi32(load_half(from)), 16));
}

/* Sixteen f16, each times `scale`. */
INLINE void store_scaled(float *to, __m256i halves, float scale) {
    __m256 low = _mm256_cvtph_ps(_mm256_castsi256_si128(halves));
    __m256 high = _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1));
    _mm256_storeu_ps(to, low * scale);
    _mm256_storeu_ps(to + 8, high * scale);
}

/* The small floats are f16 with another bias, once their fields are moved into place. */
INLINE void widen_e5m2(void *to, const void *from) {
    store_scaled(to, _mm256_slli_epi16(_mm256_cvtepu8_epi16(load_half(from)), 8), 1);
}

INLINE void widen_e4m3(void *to, const void *from) {
    __m256i moved = _mm256_slli_epi16(_mm256_cvtepi8_epi16(load_half(from)), 7);
    __m256i spare = _mm256_set1_epi16(0x4000), halves = _mm256_andnot_si256(spare, moved);
    /* Only the NaN carries into the spare bit of the exponent, which makes it the NaN of f16. */
    halves |= _mm256_add_epi16(halves, _mm256_set1_epi16(0x80)) & spare;
    store_scaled(to, halves, 0x1p8F);
}

INLINE void widen_e2m1(void *to, const void *from) {
    const __m128i top_bytes = _mm_set_epi64x((int64_t)0xc6c4c2c0bebcb880, 0x464442403e3c3800);
    __m128i e5m2 = _mm_shuffle_epi8(top_bytes, load_half(from));
    widen_e5m2(to, &e5m2);
}

INLINE __m256i rounded_bf16(const float *from) {
    __m256 x = _mm256_loadu_ps(from);
    __m256i bits = (__m256i)x, odd = _mm256_srli_epi32(bits, 16) & _mm256_set1_epi32(1);
    __m256i carried = _mm256_add_epi32(bits, _mm256_add_epi32(odd, _mm256_set1_epi32(0x7fff)));
    __m256i nan = (bits & _mm256_set1_epi32(INT32_MIN)) | _mm256_set1_epi32(0x7fc00000);
    __m256 chosen =
        _mm256_blendv_ps((__m256)carried, (__m256)nan, _mm256_cmp_ps(x, x, _CMP_UNORD_Q));
    return _mm256_srli_epi32((__m256i)chosen, 16);
}

INLINE void round_bf16(void *to, const void *from) {
    __m256i codes = _mm256_packus_epi32(rounded_bf16(from), rounded_bf16((const float *)from + 8));
    _mm256_storeu_si256(to, _mm256_permute4x64_epi64(codes, 0xd8));
}

/* As round_magnitude, for floats that are `cap` at most. The last place of the shifter is that of
 * the result, and its low bits hold the exponent field, so the sum ends in the code. */
INLINE __m256i rounded_magnitudes(__m256i bits, int fraction_bits, int bias, float cap) {
    int dropped = 23 - fraction_bits, least_normal = (128 - bias) << 23;
    __m256i size =
        _mm256_min_epi32(bits & _mm256_set1_epi32(INT32_MAX), (__m256i)_mm256_set1_ps(cap));
    __m256i binade =
        _mm256_max_epi32(size & _mm256_set1_epi32(0x7f800000), _mm256_set1_epi32(least_normal));
    __m256i shifter =
        _mm256_add_epi32(binade | _mm256_srli_epi32(binade, dropped),
                         _mm256_set1_epi32((dropped << 23) - (least_normal >> dropped)));
    return (__m256i)((__m256)size + (__m256)shifter) & _mm256_set1_epi32(0x7f);
}

/* Saturates 32 words to bytes, in an order that store_bytes mends. */
INLINE __m256i pack_words(const __m256i words[4]) {
    return _mm256_packs_epi16(_mm256_packs_epi32(words[0], words[1]),
                              _mm256_packs_epi32(words[2], words[3]));
}

INLINE void store_bytes(void *to, __m256i bytes) {
    _mm256_storeu_si256(
        to, _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

typedef struct {
    __m256i magnitude, sign, nan; /* the sign is the top bit, and `nan` is a mask */
} Parts;

INLINE Parts rounded_parts(const float *from, int fraction_bits, int bias, float cap) {
    __m256i bits[4], magnitudes[4], nans[4];
    _Pragma("GCC unroll 4") for (size_t i = 0; i < 4; i++) {
        __m256 x = _mm256_loadu_ps(from + 8 * i);
        bits[i] = (__m256i)x;
        magnitudes[i] = rounded_magnitudes(bits[i], fraction_bits, bias, cap);
        nans[i] = (__m256i)_mm256_cmp_ps(x, x, _CMP_UNORD_Q);
    }
    return (Parts){pack_words(magnitudes), pack_words(bits) & _mm256_set1_epi8(INT8_MIN),
                   pack_words(nans)};
}

INLINE void round_e5m2(void *to, const void *from) {
    Parts p = rounded_parts(from, 2, 15, 0x1p16F);
    store_bytes(to, p.magnitude | p.sign | (p.nan & _mm256_set1_epi8(2)));
}

INLINE void round_e4m3(void *to, const void *from) {
    Parts p = rounded_parts(from, 3, 7, 480);
    store_bytes(to, p.magnitude | p.sign);
}

INLINE void round_e2m1(void *to, const void *from) {
    Parts p = rounded_parts(from, 1, 1, 6);
    store_bytes(to, (p.magnitude | _mm256_srli_epi16(p.sign, 4)) ^ (p.nan & _mm256_set1_epi8(0xf)));
}

/* A compiler doubles the width a step at a time, with a shuffle for each half. */
#define DEFINE_WIDENING(name, bytes, value)        \
    INLINE void name(void *to, const void *from) { \
        int64_t low = 0;                           \
        memcpy(&low, from, bytes);                 \
        __m128i a = _mm_cvtsi64_si128(low);        \
        _mm256_storeu_si256(to, (__m256i)(value)); \
    }
DEFINE_WIDENING(u8_to_u32, 8, _mm256_cvtepu8_epi32(a))
DEFINE_WIDENING(u8_to_u64, 4, _mm256_cvtepu8_epi64(a))
DEFINE_WIDENING(u8_to_f32, 8, _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(a)))
DEFINE_WIDENING(u8_to_f64, 4, _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(a)))
DEFINE_WIDENING(i8_to_i32, 8, _mm256_cvtepi8_epi32(a))
DEFINE_WIDENING(i8_to_i64, 4, _mm256_cvtepi8_epi64(a))
DEFINE_WIDENING(i8_to_f32, 8, _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(a)))
DEFINE_WIDENING(u16_to_u64, 8, _mm256_cvtepu16_epi64(a))
DEFINE_WIDENING(i16_to_i64, 8, _mm256_cvtepi16_epi64(a))

static void unpack_bits(uint8_t *out, const uint8_t *in, int64_t bytes) {
    const int64_t each = 0x0101010101010101;
    const __m256i sources = _mm256_set_epi64x(3 * each, 2 * each, each, 0);
    const __m256i places = _mm256_set1_epi64x((int64_t)0x8040201008040201);
    int64_t i = 0;
    for (int32_t word; i + 4 <= bytes; i += 4) {
        memcpy(&word, in + i, sizeof word);
        __m256i bits = _mm256_shuffle_epi8(_mm256_set1_epi32(word), sources) & places;
        _mm256_storeu_si256((void *)(out + 8 * i), _mm256_min_epu8(bits, _mm256_set1_epi8(1)));
    }
    for (i *= 8; i < 8 * bytes; i++) out[i] = in[i / 8] >> i % 8 & 1;
}

// clang-format off
#define EACH_CAST(X)                                                          \
    X(F16,    F32, widen_f16,  8,  4, 2) X(F32, F16,    round_f16,  8,  2, 4) \
    X(BF16,   F32, widen_bf16, 8,  4, 2) X(F32, BF16,   round_bf16, 16, 2, 4) \
    X(F8E5M2, F32, widen_e5m2, 16, 4, 1) X(F32, F8E5M2, round_e5m2, 32, 1, 4) \
    X(F8E4M3, F32, widen_e4m3, 16, 4, 1) X(F32, F8E4M3, round_e4m3, 32, 1, 4) \
    X(F4E2M1, F32, widen_e2m1, 16, 4, 1) X(F32, F4E2M1, round_e2m1, 32, 1, 4) \
    X(U8,     U32, u8_to_u32,  8,  4, 1) X(U8,  U64,    u8_to_u64,  4,  8, 1) \
    X(U8,     F32, u8_to_f32,  8,  4, 1) X(U8,  F64,    u8_to_f64,  4,  8, 1) \
    X(I8,     U32, i8_to_i32,  8,  4, 1) X(I8,  U64,    i8_to_i64,  4,  8, 1) \
    X(I8,     F32, i8_to_f32,  8,  4, 1) X(U16, U64,    u16_to_u64, 4,  8, 2) \
    X(I16,    U64, i16_to_i64, 4,  8, 2)
// clang-format on

#elif defined(__aarch64__)
#include <arm_neon.h>

INLINE void widen_f16(void *to, const void *from) {
    vst1q_f32(to, vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from))));
}

INLINE void round_f16(void *to, const void *from) {
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(vld1q_f32(from))));
}

#define EACH_CAST(X) X(F16, F32, widen_f16, 4, 4, 2) X(F32, F16, round_f16, 4, 2, 4)

#else
#define EACH_CAST(X)
#endif

#define DEFINE(from, to, ...) DEFINE_VECTOR_CAST(__VA_ARGS__)
#define ENTER(from, to, convert, ...) replace_cast(table, DT_##from, DT_##to, loop_##convert);

#if defined(__AVX2__) || defined(__aarch64__)
/* Everywhere that it serves: bool shares the loops of u8, and signed results those of unsigned. */
static void replace_cast(Loops *table, DType from, DType to, Loop *loop) {
    Loop *old = table->cast[from][to];
    for (DType each = 0; old && each < DTYPE_COUNT; each++) {
        if (table->cast[from][each] == old) table->cast[from][each] = loop;
        if (table->cast[DT_BOOL][each] == old) table->cast[DT_BOOL][each] = loop;
    }
    table->cast[from][to] = loop;
}
#endif

EACH_CAST(DEFINE)

INSTALL(narrow_vector) {
    (void)table;
    EACH_CAST(ENTER)
#ifdef __AVX2__
    table->unpack_bits = unpack_bits;
#endif
}
