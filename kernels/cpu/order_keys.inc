/* order_keys.inc: quicksort, and the other loops over keys of the type DT. */
#include "kernels/cpu/order_lanes.inc"
#include "kernels/cpu/order_network.inc"

/* Takes `count` vectors from whichever end of the unread keys has less room beside it. */
INLINE void K(deal_next)(K(Gap) * gap, K(Gap) * unread, int count, V pivot) {
    bool from_left = unread->left - gap->left <= gap->right - unread->right;
    const V *from = (V *)(from_left ? unread->left : unread->right - count * LANES);
    unread->left += from_left ? count * LANES : 0;
    unread->right -= from_left ? 0 : count * LANES;
    V v[8];
    UNROLLED for (int i = 0; i < count; i++) v[i] = from[i];
    UNROLLED for (int i = 0; i < count; i++) K(deal)(gap, v[i], pivot);
}

/* In place: some vectors are set aside from each end to make room, and are dealt last. The pivot
 * is not the least key that there could be. */
OUTLINE int64_t K(split_at)(T *keys, int64_t n, T pivot) {
    enum { STRIDE = NETWORK_VECTORS / 2, ASIDE = STRIDE * LANES };
    K(Gap) gap = {keys, keys + n};
    V aside[2 * STRIDE], pivots = (V){0} + pivot;
    if (n < 2 * ASIDE) {
        memcpy(aside, keys, (size_t)n * sizeof(T));
        for (int64_t i = 0; i < n; i++) K(deal_one)(&gap, ((T *)aside)[i], pivot);
        return gap.left - keys;
    }
    K(Gap) unread = {keys + ASIDE, keys + n - ASIDE};
    UNROLLED for (int i = 0; i < STRIDE; i++) {
        aside[i] = ((V *)keys)[i];
        aside[STRIDE + i] = ((V *)unread.right)[i];
    }
    int odd = (int)(n % LANES); /* these are made up to a vector with keys that are taken back */
    K(deal)(&gap, K(load)(unread.left, odd, (V){0} + ~GREATEST), pivots);
    gap.left -= LANES - odd;
    unread.left += odd;
    while (unread.right - unread.left >= ASIDE) K(deal_next)(&gap, &unread, STRIDE, pivots);
    while (unread.left < unread.right) K(deal_next)(&gap, &unread, 1, pivots);
    for (int i = 0; i < 2 * STRIDE; i++) K(deal)(&gap, aside[i], pivots);
    return gap.left - keys;
}

static int64_t K(split)(void *keys, int64_t n, int64_t pivot) {
    K(prepare_to_deal)();
    return pivot > ~GREATEST ? K(split_at)(keys, n, (T)pivot) : 0;
}

/* An odd step, so that rows of a power of two do not all give the same column. */
INLINE T K(middle_of_sample)(const T *keys, int64_t n) {
    enum { SAMPLE = LANES < 8 ? 8 : LANES };
    int64_t step = (n / SAMPLE - 1) | 1;
    T sample[SAMPLE];
    UNROLLED for (int i = 0; i < SAMPLE; i++) sample[i] = keys[i * step + step / 2];
    K(network)(sample, SAMPLE, __builtin_ctz(SAMPLE / LANES));
    return sample[SAMPLE / 2];
}

/* The keys lie from `low` to `high`, and are in order once those meet, so equal keys cost little.
 * When `patience` with samples runs out, pivots halve that range, which no input can defeat. */
static void K(quicksort)(T *keys, int64_t n, T low, T high, int patience, Wanted wanted) {
    enum { WORTH_A_POLL = 1 << 20 };
    while (low < high && wants_any(wanted, n)) {
        if (n <= NETWORK_KEYS) {
            K(sort_few)(keys, (int)n);
            return;
        }
        if (n > WORTH_A_POLL && interrupt_pending()) return;
        T pivot =
            patience-- > 0 ? K(middle_of_sample)(keys, n) : (low | high) - ((low ^ high) >> 1);
        pivot += pivot == low;
        int64_t below = K(split_at)(keys, n, pivot);
        if (below > 1) K(quicksort)(keys, below, low, pivot - 1, patience, wanted);
        keys += below, n -= below, wanted.first += below;
        low = pivot;
    }
}

/* Short lines take turns with distant ones: a load that overlaps a recent store has to wait. */
static void K(sort)(void *start, int64_t lines, int64_t n, Wanted wanted) {
    enum { STREAMS = 8 };
    T *keys = start;
    if (n <= NETWORK_KEYS) {
        for (int64_t first = 0, step = divide_up(lines, STREAMS); first < step; first++)
            for (int64_t i = first; i < lines; i += step) K(sort_few)(keys + i * n, (int)n);
        return;
    }
    K(prepare_to_deal)();
    int patience = 2 * (64 - __builtin_clzll((uint64_t)n));
    for (; lines--; keys += n) K(quicksort)(keys, n, ~GREATEST, GREATEST, patience, wanted);
}

static KeyRange K(range)(const void *from, int64_t n) {
    const T *keys = from;
    T low = keys[0], high = low;
#pragma omp simd reduction(min : low) reduction(max : high)
    for (int64_t i = 0; i < n; i++) {
        low = keys[i] < low ? keys[i] : low;
        high = keys[i] > high ? keys[i] : high;
    }
    return (KeyRange){low, high};
}

static int K(sift)(int32_t *places, const void *from, int n, KeyRange range) {
    const T *keys = from;
    V low = (V){0} + (T)range.low, high = (V){0} + (T)range.high;
    int count = 0, i = 0;
    for (; i + GROUP <= n; i += GROUP) {
        uint32_t outside = 0;
        UNROLLED for (int j = 0; j < GROUP; j += LANES) {
            V v = *(const V *)(keys + i + j);
            outside |= (K(below)(v, low) | K(below)(high, v)) << j;
        }
        for (uint32_t within = ~outside; within; within &= within - 1)
            places[count++] = i + __builtin_ctz(within);
    }
    for (; i < n; i++)
        if (range.low <= keys[i] && keys[i] <= range.high) places[count++] = i;
    return count;
}

static void K(tag)(int64_t *tags, const void *from, int64_t lines, int64_t n, int64_t first,
                   Tagging how) {
    for (const T *keys = from; lines--; keys += n, tags += n) {
        SIMD for (int64_t i = 0; i < n; i++) tags[i] =
            (int64_t)((uint64_t)(keys[i] - how.low) >> how.shift << how.place_bits) | (first + i);
    }
}

#if KEY_BYTES == 8
static void K(untag)(int64_t *tags, int64_t n, int place_bits) {
    SIMD for (int64_t i = 0; i < n; i++) tags[i] &= ((int64_t)1 << place_bits) - 1;
}
#endif

/* In a table that stays in cache, eight bisections hide each other's loads, and fit in registers.
 */
static void K(search_cached)(int64_t *counts, const T *sorted, int64_t n, const T *keys, int count,
                             bool or_equal) {
    enum { WAYS = 8 };
    for (int first = 0; first < count; first += WAYS) {
        const T *at[WAYS];
        T bounds[WAYS];
#pragma GCC unroll 8
        for (int i = 0; i < WAYS; i++) at[i] = sorted, bounds[i] = keys[first + i] + or_equal;
        for (int64_t left = n, half; (half = left / 2); left -= half) {
#pragma GCC unroll 8
            for (int i = 0; i < WAYS; i++) {
                const T *middle = at[i] + half;
                __asm__("" : "+r"(middle)); /* or the compiler gathers, which is slower */
                bool below = __builtin_expect_with_probability(*middle < bounds[i], 1, 0.5);
                at[i] = below ? middle : at[i];
            }
        }
#pragma GCC unroll 8
        for (int i = 0; i < WAYS; i++) {
            int64_t before = at[i] - sorted + (*at[i] < bounds[i]);
            if (first + i < count)
                counts[first + i] = or_equal && keys[first + i] == GREATEST ? n : before;
        }
    }
}

/* A group of bisections go in step and without branches, so their cache misses overlap. */
static void K(search)(int64_t *counts, const void *table, int64_t n, const void *from, int count,
                      bool or_equal) {
    enum { CACHED_KEYS = (1 << 18) / sizeof(T) };
    const T *sorted = table, *keys = from;
    if (sizeof(T) < sizeof *counts && n <= CACHED_KEYS) { /* wide keys vectorise well enough */
        K(search_cached)(counts, sorted, n, keys, count, or_equal);
        return;
    }
    for (int first = 0; first < count; first += GROUP) {
        int64_t at[GROUP] = {0};
        T bounds[GROUP];
        for (int i = 0; i < GROUP; i++) bounds[i] = keys[first + i] + or_equal;
        for (int64_t left = n, half; (half = left / 2); left -= half) {
            SIMD for (int i = 0; i < GROUP; i++) at[i] +=
                half & -(int64_t)(sorted[at[i] + half] < bounds[i]);
        }
        for (int i = 0; i < GROUP && first + i < count; i++)
            counts[first + i] =
                or_equal && keys[first + i] == GREATEST ? n : at[i] + (sorted[at[i]] < bounds[i]);
    }
}

#undef NETWORK_KEYS
#undef NETWORK_VECTORS
#undef GREATEST
#undef V
#undef LANES
#undef BY_WIDTH
#undef KEY_BYTES
#undef DT
