/* order_network.inc: a bitonic sort of a few vectors, in registers. Key i stands in lane i / count
 * of vector i % count, so the near pairs, which are compared most often, need no shuffle. */
#if defined(__AVX2__) || defined(__aarch64__)
#define NETWORK_VECTORS 16
#else
#define NETWORK_VECTORS 4
#endif
#define NETWORK_KEYS (NETWORK_VECTORS * LANES)

INLINE V K(swap_lanes)(V v, int bits) { return K(pick)(v, v, K(lane_numbers)() ^ bits); }

/* `b` in the lanes whose number has this bit, and `a` in the others. */
INLINE V K(blend)(V a, V b, int bit) {
    V lanes = K(lane_numbers)();
    return K(pick)(a, b, lanes + (lanes & bit) * (LANES / bit));
}

/* Orders each key with the one whose number differs in `bits`, of which `top` is the highest. */
INLINE void K(exchange)(V *v, int count, int bits, int top) {
    UNROLLED for (int i = 0; i < count; i++) {
        int j = i ^ (bits % count);
        if (j < i) continue;
        if (top < count) {
            K(order_pair)(&v[i], &v[j]);
            continue;
        }
        V low = v[i], high = K(swap_lanes)(v[j], bits / count);
        K(order_pair)(&low, &high);
        v[i] = K(blend)(low, high, top / count);
        if (j != i) v[j] = K(swap_lanes)(K(blend)(high, low, top / count), bits / count);
    }
}

/* Doing this log2(count) times brings the keys into the order of memory. */
INLINE void K(interleave)(V *v, int count) {
    V lanes = K(lane_numbers)(), index = (lanes >> 1) + (lanes & 1) * LANES, was[NETWORK_VECTORS];
    UNROLLED for (int i = 0; i < count; i++) was[i] = v[i];
    UNROLLED for (int i = 0; i < count; i++) v[i] =
        K(pick)(was[i / 2], was[(i + count) / 2], index + i % 2 * (LANES / 2));
}

/* The keys fill more than half of the 2 ** `log_count` vectors. */
INLINE void K(network)(T *keys, int n, int log_count) {
    const int count = 1 << log_count, levels = log_count + __builtin_ctz(LANES);
    V v[NETWORK_VECTORS], greatest = (V){0} + GREATEST, *vectors = (V *)keys;
    UNROLLED for (int i = 0; i < count; i++) v[i] =
        i < count / 2 ? vectors[i] : K(load)((T *)&vectors[i], n - i * LANES, greatest);
    UNROLLED for (int level = 0; level < levels; level++) {
        K(exchange)(v, count, (2 << level) - 1, 1 << level);
        UNROLLED for (int step = levels - 2; step >= 0; step--) if (step < level)
            K(exchange)(v, count, 1 << step, 1 << step);
    }
    UNROLLED for (int i = 0; i < log_count; i++) K(interleave)(v, count);
    UNROLLED for (int i = 0; i < count / 2; i++) vectors[i] = v[i];
    UNROLLED for (int i = count / 2; i < count; i++)
        K(store)((T *)&vectors[i], n - i * LANES, v[i]);
}

OUTLINE void K(sort_few)(T *keys, int n) {
    if (n <= LANES) {
        K(network)(keys, n, 0);
    } else if (n <= 2 * LANES) {
        K(network)(keys, n, 1);
    } else if (n <= 4 * LANES) {
        K(network)(keys, n, 2);
#if NETWORK_VECTORS == 16
    } else if (n <= 8 * LANES) {
        K(network)(keys, n, 3);
    } else {
        K(network)(keys, n, 4);
#endif
    }
}
