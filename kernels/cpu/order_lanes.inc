/* order_lanes.inc: all that sorting needs of an instruction set, for vectors of keys. */
#define LANES (VECTOR_BYTES / KEY_BYTES)
#define GREATEST BY_WIDTH(INT32_MAX, INT64_MAX)
#define V K(Vector)
typedef T V __attribute__((vector_size(VECTOR_BYTES), aligned(KEY_BYTES)));

#if defined(__AVX512F__)
#define OP(name) BY_WIDTH(_mm512_##name##_epi32, _mm512_##name##_epi64)
#else
#define OP(name) BY_WIDTH(_mm256_##name##_epi32, _mm256_##name##_epi64)
#endif

INLINE V K(lane_numbers)(void) {
    static const T numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    V v;
    memcpy(&v, numbers, sizeof v);
    return v;
}

/* The lanes of `a` and then `b` that a constant `index` names. */
INLINE V K(pick)(V a, V b, V index) {
#if defined(__clang__) && defined(__AVX512F__)
    return (V)OP(permutex2var)((__m512i)a, (__m512i)index, (__m512i)b);
#elif defined(__clang__)
    V picked = a;
    UNROLLED for (int i = 0; i < LANES; i++) picked[i] =
        (index[i] < LANES ? a : b)[index[i] % LANES];
    return picked;
#else
    return __builtin_shuffle(a, b, index);
#endif
}

/* order_pair  leaves the lesser of each pair of lanes in `a`, and the greater in `b`.
 * below       has a bit for each lane of `a` that is less than that of `b`.
 * load        reads `count` lanes, which may be any number, and takes the rest from `filler`.
 * store       writes them. */
#if defined(__AVX512F__)

/* Only one port finds minima and maxima, but either can undo an exclusive or. */
INLINE void K(order_pair)(V *a, V *b) {
    __m512i least = OP(min)((__m512i)*a, (__m512i)*b);
    *b = (V)OP(ternarylogic)((__m512i)*a, (__m512i)*b, least, 0x96);
    *a = (V)least;
}
INLINE unsigned K(below)(V a, V b) {
    return BY_WIDTH(_mm512_cmplt_epi32_mask, _mm512_cmplt_epi64_mask)((__m512i)a, (__m512i)b);
}
INLINE V K(load)(const T *from, int count, V filler) {
    return (V)OP(mask_loadu)((__m512i)filler, K(below)(K(lane_numbers)(), (V){0} + count), from);
}
INLINE void K(store)(T *to, int count, V v) {
    OP(mask_storeu)(to, K(below)(K(lane_numbers)(), (V){0} + count), (__m512i)v);
}

#else

INLINE void K(order_pair)(V *a, V *b) {
    V x = *a, y = *b;
#if defined(__AVX2__) && KEY_BYTES == 4
    *a = (V)_mm256_min_epi32((__m256i)x, (__m256i)y);
    *b = (V)_mm256_max_epi32((__m256i)x, (__m256i)y);
#elif defined(__aarch64__) && KEY_BYTES == 4
    *a = (V)vminq_s32((int32x4_t)x, (int32x4_t)y);
    *b = (V)vmaxq_s32((int32x4_t)x, (int32x4_t)y);
#else
    V change = (x ^ y) & (V)(x > y);
    *a = x ^ change;
    *b = y ^ change;
#endif
}

#if defined(__AVX2__)

INLINE unsigned K(below)(V a, V b) {
    return (unsigned)BY_WIDTH(_mm256_movemask_ps((__m256)(a < b)),
                              _mm256_movemask_pd((__m256d)(a < b)));
}
INLINE V K(load)(const T *from, int count, V filler) {
    V kept = (V)(K(lane_numbers)() < count);
    return (V)OP(maskload)((const void *)from, (__m256i)kept) | (filler & ~kept);
}
INLINE void K(store)(T *to, int count, V v) {
    OP(maskstore)((void *)to, (__m256i)(K(lane_numbers)() < count), (__m256i)v);
}

#else

INLINE unsigned K(below)(V a, V b) {
    V bits = (V)(a < b) & (((V){0} + 1) << K(lane_numbers)());
#ifdef __aarch64__
    return (unsigned)BY_WIDTH(vaddvq_s32((int32x4_t)bits), vaddvq_s64((int64x2_t)bits));
#else
    return (unsigned)(bits[0] | bits[1] | BY_WIDTH(bits[2] | bits[3], 0));
#endif
}
INLINE V K(load)(const T *from, int count, V filler) {
    if (count >= LANES) return *(const V *)from;
    UNROLLED for (int i = 0; i < LANES - 1; i++) filler[i] = i < count ? from[i] : filler[i];
    return filler;
}
INLINE void K(store)(T *to, int count, V v) {
    if (count >= LANES) {
        *(V *)to = v;
        return;
    }
    UNROLLED for (int i = 0; i < LANES - 1; i++) if (i < count) to[i] = v[i];
}

#endif
#endif

/* Dealing: keys below the pivot go on at `left`, and the others back from `right`. What lies
 * between is free, and a vector's length of it at each end may be spoilt. */
typedef struct {
    T *left, *right;
} K(Gap);

INLINE void K(deal_one)(K(Gap) * gap, T key, T pivot) {
    *gap->left = gap->right[-1] = key;
    int64_t is_low = key < pivot;
    gap->left += is_low;
    gap->right += is_low - 1;
}

#if LANES == 16

INLINE void K(deal)(K(Gap) * gap, V v, V pivot) {
    __mmask16 low = (__mmask16)K(below)(v, pivot);
    int count = __builtin_popcount(low);
    *(V *)gap->left = (V)OP(maskz_compress)(low, (__m512i)v);
    gap->left += count;
    gap->right -= LANES - count;
    OP(mask_storeu)(gap->right, 0xffff >> count, OP(maskz_compress)(_knot_mask16(low), (__m512i)v));
}

#elif defined(__AVX2__) || defined(__aarch64__)

/* For each set of lanes, the shuffle that moves them to the front, in the UNITS that the
 * instruction counts. It is filled on first use. */
#define UNITS (VECTOR_BYTES == 16 ? 16 : 8)
static uint8_t K(shuffles)[1 << LANES][UNITS];

static void K(fill_shuffles)(void) {
    for (int set = 0; set < 1 << LANES; set++)
        for (int member = 1, at = 0; member >= 0; member--)
            for (int unit = 0; unit < UNITS; unit++)
                if ((set >> (unit * LANES / UNITS) & 1) == member)
                    K(shuffles)[set][at++] = (uint8_t)unit;
}
#define HAS_SHUFFLES

INLINE void K(deal)(K(Gap) * gap, V v, V pivot) {
    unsigned low = K(below)(v, pivot);
    const void *shuffle = K(shuffles)[low];
#if defined(__AVX512F__)
    v = (V)_mm512_permutexvar_epi64(_mm512_cvtepu8_epi64(_mm_loadl_epi64(shuffle)), (__m512i)v);
#elif defined(__AVX2__)
    v = (V)_mm256_permutevar8x32_epi32((__m256i)v, _mm256_cvtepu8_epi32(_mm_loadl_epi64(shuffle)));
#else
    v = (V)vqtbl1q_u8((uint8x16_t)v, vld1q_u8(shuffle));
#endif
    int64_t count = __builtin_popcount(low);
    *(V *)gap->left = v;
    *(V *)(gap->right - LANES) = v;
    gap->left += count;
    gap->right += count - LANES;
}
#undef UNITS

#else

INLINE void K(deal)(K(Gap) * gap, V v, V pivot) {
    UNROLLED for (int i = 0; i < LANES; i++) K(deal_one)(gap, v[i], pivot[0]);
}

#endif

INLINE void K(prepare_to_deal)(void) {
#ifdef HAS_SHUFFLES
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, K(fill_shuffles));
#endif
}

#undef HAS_SHUFFLES
#undef OP
