/* window.inc: the loops of window_loops.h, for T. */
#include "block.inc"

#define Vector K(Vector)
#define Mask K(Mask)
typedef __typeof__((Vector){0} < (Vector){0}) Mask;

INLINE Mask K(first_lanes)(int64_t count) { return (Vector){K(multiples)(1)} < K(splat)((T)count); }

INLINE Vector K(only)(Mask mask, Vector v) { return (Vector)(mask & (Mask)v); }

INLINE Vector K(choose)(Mask mask, Vector yes, Vector no) {
    return (Vector)((mask & (Mask)yes) | (~mask & (Mask)no));
}

static void K(fill)(void *stage, int64_t count, double value) {
    for (int64_t i = 0; i < count; i += LANES) K(store)((T *)stage + i, K(splat)((T)value));
}

INLINE Vector K(load_every)(const T *from, int step) {
    if (step == 1) return K(load)(from);
    return __builtin_shufflevector(K(load)(from), K(load)(from + LANES), K(multiples)(2));
}

INLINE void K(copy_vectors)(Plane to, Plane from, int64_t rows, int64_t columns, int step, T fill) {
    int64_t last = (columns - 1) / LANES * LANES;
    Mask kept = K(first_lanes)(columns - last);
    for (; rows--; to.data += to.row, from.data += from.row) {
        T *out = (T *)to.data;
        const T *in = (const T *)from.data;
        for (int64_t i = 0; i < last; i += LANES)
            K(store)(out + i, K(load_every)(in + i * step, step));
        K(store)
        (out + last, K(choose)(kept, K(load_every)(in + last * step, step), K(splat)(fill)));
    }
}

static void K(copy)(Plane to, Plane from, int64_t rows, int64_t columns, double value) {
    if (from.column == sizeof(T)) {
        K(copy_vectors)(to, from, rows, columns, 1, (T)value);
    } else if (from.column == 2 * sizeof(T)) {
        K(copy_vectors)(to, from, rows, columns, 2, (T)value);
    } else {
        mover(sizeof(T))->copy(to, from, rows, columns);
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
    if (spot->lanes == LANES && tile->step == 1) {
        K(store)(to, v);
    } else if (spot->lanes) {
        K(store_some)(to, v, spot->lanes, tile->step);
    }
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
        Vector w = kind == TILE_ROUTE      ? K(splat)((T)tap->weight)
                   : tile->weight_per_lane ? K(load)(weights + tap->weight)
                                           : K(splat)(weights[tap->weight]);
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
        const T *weights = kind == TILE_ROUTE ? NULL : (const T *)tile.weights + b->weights;
        for (const Spot *spots = b->spots; spots < b->spots + BUNDLE; spots += count) {
            Vector results[BUNDLE];
            K(fold_taps)
            (kind, &tile, spots, count, weights, tile.taps, tile.taps + tile.tap_count, results);
            UNROLLED for (int i = 0; i < count; i++) K(store_spot)(&tile, &spots[i], results[i]);
        }
    }
}

/* A long sum goes in runs, which keeps its rounding errors near those of a short one. */
static void K(sum_tile)(const Tile *tile) {
    enum { RUN = 128 };
    if (tile->tap_count <= RUN) {
        K(fold_tile)(TILE_SUM, tile, BUNDLE);
        return;
    }
    for (const Bundle *b = tile->bundles; b < tile->bundles + tile->bundle_count; b++) {
        Vector totals[BUNDLE] = {{0}}, sums[BUNDLE];
        for (int64_t t = 0; t < tile->tap_count; t += RUN) {
            K(fold_taps)
            (TILE_SUM, tile, b->spots, BUNDLE, (const T *)tile->weights + b->weights,
             tile->taps + t, tile->taps + min_i64(t + RUN, tile->tap_count), sums);
            UNROLLED for (int i = 0; i < BUNDLE; i++) totals[i] += sums[i];
        }
        for (int i = 0; i < BUNDLE; i++) K(store_spot)(tile, &b->spots[i], totals[i]);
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
    _Pragma("GCC unroll 9") for (int t = 0; t < count; t++) {
        from[t] = (const T *)tile->stage + tile->taps[min_i64(first + t, tile->tap_count - 1)].from;
        sums[t] = (Vector){0};
    }
    for (const Bundle *b = bundles; b < end; b++) {
        _Pragma("GCC unroll 1") for (const Spot *s = b->spots; s < b->spots + BUNDLE; s++) {
            Mask kept = K(first_lanes)(s->lanes);
            Vector g = K(only)(kept, K(load)((const T *)tile->results + s->to));
            _Pragma("GCC unroll 9") for (int t = 0; t < count; t++) {
                sums[t] = K(madd)(K(only)(kept, K(load)(from[t] + s->from)), g, sums[t]);
            }
        }
    }
    T *weights = (T *)tile->weights + bundles->weights;
    _Pragma("GCC unroll 9") for (int t = 0; t < count; t++) {
        if (first + t >= tile->tap_count) break;
        K(add_to_weight)
        (weights + tile->taps[first + t].weight, sums[t], bundles->spots[0].lanes,
         tile->weight_per_lane);
    }
}

static void K(weights_tile)(const Tile *tile) {
    const Bundle *end = tile->bundles + tile->bundle_count;
    for (const Bundle *b = tile->bundles, *next = b; b < end; b = next) {
        while (next < end && next->weights == b->weights) next++;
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
