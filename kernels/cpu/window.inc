/* window.inc: the loops of window_loops.h, for T. */
#include "block.inc"

#define Vector K(Vector)
#define Mask K(Mask)
typedef __typeof__((Vector){0} < (Vector){0}) Mask;

INLINE Mask K(first_lanes)(int64_t count) {
    return (Vector){K(each_lane)(SAME)} < K(splat)((T)count);
}

INLINE Vector K(only)(Mask mask, Vector v) { return (Vector)(mask & (Mask)v); }

INLINE Vector K(choose)(Mask mask, Vector yes, Vector no) {
    return (Vector)((mask & (Mask)yes) | (~mask & (Mask)no));
}

static void K(fill)(void *stage, int64_t count, double value) {
    for (int64_t i = 0; i < count; i += LANES) K(store)((T *)stage + i, K(splat)((T)value));
}

INLINE Vector K(evens)(Vector low, Vector high) {
    return __builtin_shufflevector(low, high, K(each_lane)(TWICE));
}

/* `step` is 1, 2, 4 or 8. */
INLINE Vector K(load_every)(const T *from, int step) {
    Vector v[8];
    UNROLLED for (int i = 0; i < step; i++) v[i] = K(load)(from + i * LANES);
    UNROLLED for (int i = 0; i < 4; i++) if (step > 4) v[i] = K(evens)(v[2 * i], v[2 * i + 1]);
    UNROLLED for (int i = 0; i < 2; i++) if (step > 2) v[i] = K(evens)(v[2 * i], v[2 * i + 1]);
    return step > 1 ? K(evens)(v[0], v[1]) : v[0];
}

INLINE void K(copy_vectors)(Delivery d, int step, T fill) {
    int64_t last = (d.columns - 1) / LANES * LANES;
    Mask kept = K(first_lanes)(d.columns - last);
    for (; d.planes--; d.to.data += d.to_pitch, d.from.data += d.from_pitch) {
        char *to = d.to.data, *from = d.from.data;
        for (int64_t row = d.rows; row--; to += d.to.row, from += d.from.row) {
            for (int64_t i = 0; i < last; i += LANES)
                K(store)((T *)to + i, K(load_every)((T *)from + i * step, step));
            Vector end = K(load_every)((T *)from + last * step, step);
            K(store)((T *)to + last, K(choose)(kept, end, K(splat)(fill)));
        }
    }
}

static void K(copy)(const Delivery *delivery, double value) {
    Delivery d = *delivery;
    switch (d.from.column / (ptrdiff_t)sizeof(T)) {
    case 1: K(copy_vectors)(d, 1, (T)value); break;
    case 2: K(copy_vectors)(d, 2, (T)value); break;
    case 4: K(copy_vectors)(d, 4, (T)value); break;
    case 8: K(copy_vectors)(d, 8, (T)value); break;
    default:
        for (; d.planes--; d.to.data += d.to_pitch, d.from.data += d.from_pitch)
            mover(sizeof(T))->copy(d.to, d.from, d.rows, d.columns);
    }
}

OUTLINE void K(store_some)(T *to, Vector v, int lanes, int64_t step) {
    T items[LANES], *from = items;
    K(store)(items, v);
    if (step != 1) {
        for (int i = 0; i < lanes; i++) to[i * step] = items[i];
        return;
    }
    UNROLLED for (int piece = LANES / 2; piece; piece /= 2) {
        if (!(lanes & piece)) continue;
        memcpy(to, from, (size_t)piece * sizeof(T));
        to += piece, from += piece;
    }
}

INLINE void K(store_spot)(const Tile *tile, const Spot *spot, Vector v) {
    T *to = (T *)tile->results + spot->to;
    if (!spot->lanes) return;
    if (tile->step == 1 && spot->lanes == LANES) {
        K(store)(to, v);
#ifdef masked_store_F32
    } else if (tile->step == 1) {
        K(masked_store)(to, (1U << spot->lanes) - 1, v);
    } else if (tile->step == 2) {
        uint32_t evens = 0x55555555U >> 2 * (16 - spot->lanes);
        Vector low = __builtin_shufflevector(v, v, K(each_lane)(HALF));
        Vector high = __builtin_shufflevector(v, v, K(each_lane)(HALF_ON));
        K(masked_store)(to, evens, low);
        K(masked_store)(to + LANES, evens >> LANES, high);
#endif
    } else {
        K(store_some)(to, v, spot->lanes, tile->step);
    }
}

INLINE Vector K(weight)(const Tile *tile, const T *at) {
    return tile->weight_per_lane ? K(load)(at) : K(splat)(*at);
}

/* Folds some taps for `count` spots. */
INLINE void K(fold_taps)(TileKind kind, const Tile *tile, const Spot *spots, int count,
                         const T *weights, const Tap *tap, const Tap *end, Vector *results) {
    const T *from[BUNDLE];
    Vector best[BUNDLE];
    UNROLLED for (int i = 0; i < count; i++) {
        from[i] = (const T *)tile->stage + spots[i].from;
        best[i] = K(splat)(-INFINITY);
        results[i] = kind == TILE_MAX ? best[i] : (Vector){0};
    }
    for (T turn = 0; tap < end; tap++, turn++) {
        Vector w =
            kind == TILE_ROUTE ? K(splat)((T)tap->weight) : K(weight)(tile, weights + tap->weight);
        UNROLLED for (int i = 0; i < count; i++) {
            Vector x = K(load)(from[i] + tap->from);
            if (kind == TILE_SUM) {
                results[i] = K(madd)(x, w, results[i]);
            } else if (kind == TILE_ROUTE) {
                results[i] += K(only)(K(load)(from[i] + tap->from + tile->second_stage) == w, x);
            } else if (kind == TILE_MAX) {
                x *= w; /* and a lane of ones is a NaN */
                results[i] = (Vector)((Mask)K(larger)(x, results[i]) | (x != x));
            } else {
                x *= w;
                Mask beats = ~(x <= best[i]) & (best[i] == best[i]);
                best[i] = K(choose)(beats, x, best[i]);
                results[i] = K(choose)(beats, K(splat)(turn), results[i]);
            }
        }
    }
}

/* Takes `count` spots at a time: as many as the registers hold. */
INLINE void K(fold_tile)(TileKind kind, const Tile *given, int count) {
    const Tile tile = *given;
    for (const Bundle *b = tile.bundles; b < tile.bundles + tile.bundle_count; b++) {
        const T *weights = kind == TILE_ROUTE ? NULL : (const T *)tile.weights + b->filter.weights;
        for (const Spot *spots = b->spots; spots < b->spots + BUNDLE; spots += count) {
            Vector results[BUNDLE];
            K(fold_taps)
            (kind, &tile, spots, count, weights, tile.taps, tile.taps + tile.tap_count, results);
            UNROLLED for (int i = 0; i < count; i++) K(store_spot)(&tile, &spots[i], results[i]);
        }
    }
}

/* Adds `count` taps that lie a row apart, as the spots do: so one load serves them all. */
INLINE void K(slide)(const Tile *tile, const T *from, const T *weights, const Tap *taps, int count,
                     Vector *sums) {
    Vector w[LONGEST_SLIDE];
    UNROLLED for (int t = 0; t < count; t++) w[t] = K(weight)(tile, weights + taps[t].weight);
    UNROLLED_FULLY for (int row = 0; row < BUNDLE + count - 1; row++, from += tile->row) {
        Vector x = K(load)(from);
        KEEP_IN_REGISTER(x);
        UNROLLED for (int t = 0; t < count; t++) {
            if (t <= row && row - t < BUNDLE) sums[row - t] = K(madd)(x, w[t], sums[row - t]);
        }
    }
}

INLINE void K(short_sum)(const Tile *tile, const Bundle *b, int64_t first, bool slides,
                         Vector *sums) {
    const T *weights = (const T *)tile->weights + b->filter.weights;
    const Tap *tap = tile->taps + first,
              *end = tile->taps + min_i64(first + SHORT_SUM, tile->tap_count);
    if (!slides) {
        K(fold_taps)(TILE_SUM, tile, b->spots, BUNDLE, weights, tap, end, sums);
        return;
    }
    UNROLLED for (int i = 0; i < BUNDLE; i++) sums[i] = (Vector){0};
    for (; tap < end; tap += tap->slide) {
        const T *from = (const T *)tile->stage + b->spots[0].from + tap->from;
        switch (tap->slide) {
        case 1: K(slide)(tile, from, weights, tap, 1, sums); break;
        case 2: K(slide)(tile, from, weights, tap, 2, sums); break;
        case 3: K(slide)(tile, from, weights, tap, 3, sums); break;
        default: K(slide)(tile, from, weights, tap, LONGEST_SLIDE, sums);
        }
    }
}

INLINE void K(sum_bundles)(const Tile *given, bool slides) {
    const Tile tile = *given;
    Vector earlier[BUNDLE] = {{0}};
    for (const Bundle *b = tile.bundles; b < tile.bundles + tile.bundle_count; b++) {
        Vector sums[BUNDLE];
        for (int64_t first = 0;;) {
            K(short_sum)(&tile, b, first, slides, sums);
            if (first) UNROLLED for (int i = 0; i < BUNDLE; i++) sums[i] += earlier[i];
            if ((first += SHORT_SUM) >= tile.tap_count) break;
            UNROLLED for (int i = 0; i < BUNDLE; i++) earlier[i] = sums[i];
        }
        if (tile.bias) {
            Vector bias = K(weight)(&tile, (const T *)tile.bias + b->filter.bias);
            UNROLLED for (int i = 0; i < BUNDLE; i++) sums[i] += bias;
        }
        UNROLLED for (int i = 0; i < BUNDLE; i++) K(store_spot)(&tile, &b->spots[i], sums[i]);
    }
}

static void K(sum_tile)(const Tile *tile) {
    if (tile->row) {
        K(sum_bundles)(tile, true);
    } else {
        K(sum_bundles)(tile, false);
    }
}

static void K(max_tile)(const Tile *tile) { K(fold_tile)(TILE_MAX, tile, BUNDLE); }
static void K(argmax_tile)(const Tile *tile) { K(fold_tile)(TILE_ARGMAX, tile, BUNDLE / 2); }
static void K(route_tile)(const Tile *tile) { K(fold_tile)(TILE_ROUTE, tile, BUNDLE); }

INLINE void K(add_to_weight)(T *weight, Vector sums, int lanes, bool per_lane) {
    if (per_lane) {
        for (int i = 0; i < lanes; i++) weight[i] += sums[i];
        return;
    }
    T items[LANES];
    K(store)(items, sums);
    UNROLLED for (int half = LANES / 2; half; half /= 2) {
        SIMD for (int i = 0; i < half; i++) items[i] += items[i + half];
    }
    *weight += items[0];
}

/* Takes the taps from `first` on, up to `count` of them, over bundles that share their weights. */
INLINE void K(weigh_taps)(const Tile *tile, const Bundle *bundles, const Bundle *end, int64_t first,
                          int count) {
    const T *from[9];
    Vector sums[9];
    UNROLLED_FULLY for (int t = 0; t < count; t++) {
        from[t] = (const T *)tile->stage + tile->taps[min_i64(first + t, tile->tap_count - 1)].from;
        sums[t] = (Vector){0};
    }
    for (const Bundle *b = bundles; b < end; b++) {
        _Pragma("GCC unroll 1") for (const Spot *s = b->spots; s < b->spots + BUNDLE; s++) {
            Mask kept = K(first_lanes)(s->lanes);
            Vector g = K(only)(kept, K(load)((const T *)tile->results + s->to));
            UNROLLED_FULLY for (int t = 0; t < count; t++) {
                sums[t] = K(madd)(K(only)(kept, K(load)(from[t] + s->from)), g, sums[t]);
            }
        }
    }
    T *weights = (T *)tile->weights + bundles->filter.weights;
    UNROLLED_FULLY for (int t = 0; t < count; t++) {
        if (first + t >= tile->tap_count) break;
        T *weight = weights + tile->taps[first + t].weight;
        K(add_to_weight)(weight, sums[t], bundles->spots[0].lanes, tile->weight_per_lane);
    }
}

static void K(weights_tile)(const Tile *tile) {
    const Bundle *end = tile->bundles + tile->bundle_count;
    for (const Bundle *b = tile->bundles, *next = b; b < end; b = next) {
        while (next < end && next->filter.weights == b->filter.weights) next++;
        int64_t t = 0;
        for (; t + 4 < tile->tap_count; t += 9) K(weigh_taps)(tile, b, next, t, 9);
        if (t < tile->tap_count) K(weigh_taps)(tile, b, next, t, 4);
    }
}

static const WindowLoops K(window) = {
    LANES,
    K(fill),
    K(copy),
    {K(sum_tile), K(max_tile), K(argmax_tile), K(route_tile), K(weights_tile)},
};

#undef Vector
#undef Mask
