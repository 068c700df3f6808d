/* attention.inc: the AttentionLoops for T. Anything "across" is [.][TILE_QUERIES]: a column for
 * each query of a tile. */
#include "kernels/cpu/block.inc"

#define Vector K(Vector)
#define ROW(plane, i) ((T *)((plane).data + (i) * (plane).row))
#define STEP(plane) ((plane).row / (ptrdiff_t)sizeof(T))
typedef __typeof__((Vector){0} < (Vector){0}) K(Mask);

INLINE Vector K(choose)(K(Mask) mask, Vector a, Vector b) {
    return (Vector)(((K(Mask))a & mask) | ((K(Mask))b & ~mask));
}

/* exp(x) for x up to about 0. What would be subnormal, and slow to multiply, is zero. */
INLINE Vector K(weight)(Vector x) {
    enum { DEGREE = BY_TYPE(6, 13), FRACTION = BY_TYPE(23, 52) };
    const T rounder = BY_TYPE(0x1.8p23F, 0x1.8p52); /* leaves an integer in the low bits */
    Vector rounded = K(madd)(x, K(splat)((T)M_LOG2E), K(splat)(rounder));
    Vector rest = K(madd)(x, K(splat)((T)M_LOG2E), rounder - rounded);
    Vector y = K(splat)((T)exp2_series[DEGREE]);
    _Pragma("GCC unroll 13") for (int n = DEGREE; n--;) y =
        K(madd)(y, rest, K(splat)((T)exp2_series[n]));
    y *= (Vector)(((K(Mask))rounded << FRACTION) + (K(Mask))K(splat)(1));
    return (Vector)((K(Mask))y & ~(x < BY_TYPE(-80, -700)));
}

/* A product whose first factor is read an element at a time, and whose rows are whole blocks. */
typedef struct {
    T *c;
    const T *a, *b;
    ptrdiff_t c_row, a_row, a_column, b_row;
    int64_t m, k, n;
    bool adds;
} K(Product);

INLINE void K(multiply_rows)(K(Product) p, int64_t top, int rows) {
    for (int64_t left = 0; left < p.n; left += BLOCK_WIDTH) {
        K(Block) block = {0};
        T *c = p.c + top * p.c_row + left;
        if (p.adds) K(block_load)(&block, rows, c, p.c_row);
        const T *a = p.a + top * p.a_row, *b = p.b + left;
        _Pragma("GCC unroll 2") for (int64_t i = 0; i < p.k; i++)
            K(block_add)(&block, rows, a + i * p.a_column, p.a_row, b + i * p.b_row);
        K(block_store)(&block, rows, c, p.c_row);
    }
}

OUTLINE void K(multiply)(K(Product) p) {
    int64_t top = 0;
    for (; p.m - top >= BLOCK_ROWS; top += BLOCK_ROWS) K(multiply_rows)(p, top, BLOCK_ROWS);
    for (; p.m - top >= 4; top += 4) K(multiply_rows)(p, top, 4);
    for (; top < p.m; top++) K(multiply_rows)(p, top, 1);
}

/* tile = rows @ across, for the tile's keys. */
static void K(dots)(const Tile *t, T *tile, Plane rows, const T *across, int64_t size) {
    K(multiply)
    ((K(Product)){tile, ROW(rows, t->key), across, TILE_QUERIES, STEP(rows), 1, TILE_QUERIES,
                  t->keys, size, t->queries, false});
}

/* across += rows.T @ tile */
static void K(add_across)(const Tile *t, T *across, Plane rows, const T *tile, int64_t size) {
    K(multiply)
    ((K(Product)){across, ROW(rows, t->key), tile, TILE_QUERIES, 1, STEP(rows), TILE_QUERIES, size,
                  t->keys, t->queries, true});
}

/* sums += tile @ padded, which has a row for each query. */
static void K(add_to_keys)(const Tile *t, Plane sums, const T *tile, const T *padded,
                           int64_t size) {
    K(multiply)
    ((K(Product)){ROW(sums, t->key), tile, padded, STEP(sums), TILE_QUERIES, 1, STEP(sums), t->keys,
                  t->queries, size, true});
}

static Plane K(as_rows)(T *across) {
    return (Plane){(char *)across, sizeof(T), TILE_QUERIES * sizeof(T)};
}

/* Copies the tile's rows of an input to the start of `room` elements, and zeroes the rest. */
static void K(fetch)(const Tile *t, Plane to, int64_t room, Plane from, int64_t size) {
    if (room > t->queries * size) memset(to.data, 0, (size_t)room * sizeof(T));
    mover(sizeof(T))->copy(to, plane_at(from, t->query, 0), t->queries, size);
}

static void K(scale)(T *x, int64_t count, T by) {
    SIMD for (int64_t i = 0; i < count; i++) x[i] *= by;
}

static void K(add)(void *to, const void *from, int64_t count) {
    SIMD for (int64_t i = 0; i < count; i++)((T *)to)[i] += ((const T *)from)[i];
}

/* A mask is first copied into the order of the scores. */
static void K(add_mask)(const Head *h, Tile t, T *scores) {
    T copy[TILE_KEYS * TILE_QUERIES];
    ptrdiff_t size = h->mask_is_bool ? 1 : sizeof(T);
    int count = t.keys * t.pitch;
    if (t.queries < t.pitch) memset(copy, 0, (size_t)(count * size));
    mover((size_t)size)
        ->copy((Plane){(char *)copy, t.pitch * size, size},
               plane_flipped(plane_at(h->in[MASK], t.query, t.key)), t.keys, t.queries);
    if (h->mask_is_bool) {
        SIMD for (int i = 0; i < count; i++) scores[i] += ((uint8_t *)copy)[i] ? 0 : -INFINITY;
    } else {
        K(add)(scores, copy, count);
    }
}

static void K(apply_masks)(const Head *h, Tile t, T *scores) {
    if (h->in[MASK].data) K(add_mask)(h, t, scores);
    for (int64_t j = max_i64(0, t.query + h->lead - t.key); j < t.keys; j++) {
        int64_t blind = min_i64(t.queries, t.key + j - h->lead - t.query + 1);
        for (int i = 0; i < blind; i++) scores[j * t.pitch + i] = -INFINITY;
    }
}

static void K(drop_out)(const Head *h, Tile t, T *weights) {
    if (!h->least_kept) return;
    uint32_t seeds[TILE_QUERIES], least = h->least_kept;
    T gain = (T)h->gain;
    for (int i = 0; i < t.queries; i++) seeds[i] = *(uint32_t *)ROW(h->in[SEEDS], t.query + i);
    for (int j = 0; j < t.keys; j++, weights += t.pitch) {
        uint32_t key = (uint32_t)(t.key + j);
        SIMD for (int i = 0; i < t.queries; i++) {
            weights[i] *= dropout_draw(seeds[i], key) < least ? 0 : gain;
        }
    }
}

/* Turns `rows` vectors of scores into weights, against a peak that it raises to cover them. Gives
 * the factor by which earlier weights have faded. */
INLINE Vector K(soften)(T *scores, int rows, int pitch, Vector *peak, Vector *total) {
    Vector old = *peak, top = old, sum = {0};
    for (int j = 0; j < rows; j++) {
        Vector x = K(load)(scores + j * pitch);
        top = K(choose)(x > top, x, top);
    }
    Vector shift = K(choose)(top == -INFINITY, sum, top), fade = K(weight)(old - shift);
    _Pragma("GCC unroll 2") for (int j = 0; j < rows; j++) {
        Vector weight = K(weight)(K(load)(scores + j * pitch) - shift);
        K(store)(scores + j * pitch, weight);
        sum += weight;
    }
    *peak = top;
    *total = K(madd)(*total, fade, sum);
    return fade;
}

static void K(finish)(const Head *h, int64_t query, T peak, T total) {
    T *row = ROW(h->out, query);
    K(scale)(row, h->value_size, total == 0 ? 0 : 1 / total);
    if (!h->has_totals) return;
    row[h->value_size] = total == 0 ? INFINITY : peak;
    row[h->value_size + 1] = total == 0 ? 1 : total;
}

INLINE T K(sum_lanes)(Vector v) {
    UNROLLED for (int half = LANES / 2; half; half /= 2) {
        UNROLLED for (int i = 0; i < half; i++) v[i] += v[i + half];
    }
    return v[0];
}

INLINE T K(dot)(const T *a, const T *b, int64_t size) {
    Vector even = {0}, odd = {0};
    int64_t i = 0;
    for (; i + 2 * LANES <= size; i += 2 * LANES) {
        even = K(madd)(K(load)(a + i), K(load)(b + i), even);
        odd = K(madd)(K(load)(a + i + LANES), K(load)(b + i + LANES), odd);
    }
    T sum = K(sum_lanes)(even + odd);
    for (; i < size; i++) sum += a[i] * b[i];
    return sum;
}

/* sums += weights @ rows. It reads and writes up to TILE_QUERIES elements past the end of a row. */
static void K(add_rows)(T *sums, const T *weights, int count, Plane rows, int64_t size) {
    enum { VECTORS = TILE_QUERIES / LANES < 8 ? TILE_QUERIES / LANES : 8 };
    for (int64_t left = 0; left < size; left += VECTORS * LANES) {
        Vector run[VECTORS];
        UNROLLED for (int i = 0; i < VECTORS; i++) run[i] = K(load)(sums + left + i * LANES);
        for (int j = 0; j < count; j++) {
            UNROLLED for (int i = 0; i < VECTORS; i++) {
                run[i] =
                    K(madd)(K(splat)(weights[j]), K(load)(ROW(rows, j) + left + i * LANES), run[i]);
            }
        }
        UNROLLED for (int i = 0; i < VECTORS; i++) K(store)(sums + left + i * LANES, run[i]);
    }
}

/* A query by itself, as in decoding, would leave most lanes empty. So its keys take the lanes. */
static void K(attend_alone)(const Head *h, int64_t query, T *scores) {
    enum { KEYS_AT_ONCE = 512 };
    const T *q = ROW(h->in[QUERIES], query);
    T *sums = scores + KEYS_AT_ONCE + LANES, peak = -INFINITY, total = 0;
    int64_t seen = keys_seen(h, query + 1), size = h->value_size;
    memset(sums, 0, (size_t)head_padded(size) * sizeof(T));
    for (Tile t = {query, 0, 1, 0, 1}; t.key < seen && !interrupt_pending(); t.key += t.keys) {
        t.keys = (int)min_i64(KEYS_AT_ONCE, seen - t.key);
        for (int j = 0; j < t.keys; j++)
            scores[j] = K(dot)(q, ROW(h->in[KEYS], t.key + j), h->key_size) * (T)h->scale;
        K(apply_masks)(h, t, scores);
        K(store)(scores + t.keys, K(splat)(-INFINITY));
        T top = peak;
        for (int j = 0; j < t.keys; j++) top = scores[j] > top ? scores[j] : top;
        Vector peaks = K(splat)(top), totals = {0};
        K(soften)(scores, (int)divide_up(t.keys, LANES), LANES, &peaks, &totals);
        T fade = top == peak ? 1 : (T)exp(peak - top);
        peak = top;
        total = total * fade + K(sum_lanes)(totals);
        K(scale)(sums, size, fade);
        K(drop_out)(h, t, scores);
        K(add_rows)(sums, scores, t.keys, plane_at(h->in[VALUES], t.key, 0), size);
    }
    memcpy(ROW(h->out, query), sums, (size_t)size * sizeof(T));
    K(finish)(h, query, peak, total);
}

static Tile K(begin)(const Head *h, int64_t first, T *queries) {
    Tile t = {first, 0, (int)min_i64(TILE_QUERIES, h->queries - first), 0, TILE_QUERIES};
    K(fetch)(&t, K(as_rows)(queries), h->key_size * TILE_QUERIES, h->in[QUERIES], h->key_size);
    K(scale)(queries, h->key_size * TILE_QUERIES, (T)h->scale);
    return t;
}

/* Moves on to the next keys that any query of the tile sees, and gives their scores. */
static bool K(score_next)(const Head *h, Tile *t, const T *queries, T *scores) {
    t->key += t->keys;
    t->keys = (int)min_i64(TILE_KEYS, keys_seen(h, t->query + t->queries) - t->key);
    if (t->keys <= 0 || interrupt_pending()) return false;
    K(dots)(t, scores, h->in[KEYS], queries, h->key_size);
    K(apply_masks)(h, *t, scores);
    return true;
}

static void K(attend)(const Head *h, int64_t first, void *scratch) {
    if (h->queries <= LONE_QUERIES) {
        for (int64_t query = 0; query < h->queries; query++) K(attend_alone)(h, query, scratch);
        return;
    }
    T *scores = scratch, *queries = scores + TILE_KEYS * TILE_QUERIES;
    T *sums = queries + h->key_size * TILE_QUERIES;
    Vector peaks[TILE_QUERIES / LANES], totals[TILE_QUERIES / LANES] = {0};
    for (int i = 0; i < TILE_QUERIES / LANES; i++) peaks[i] = K(splat)(-INFINITY);
    memset(sums, 0, (size_t)h->value_size * TILE_QUERIES * sizeof(T));
    Tile t = K(begin)(h, first, queries);
    while (K(score_next)(h, &t, queries, scores)) {
        for (int i = 0; i < t.queries; i += LANES) {
            Vector fade =
                K(soften)(scores + i, t.keys, TILE_QUERIES, &peaks[i / LANES], &totals[i / LANES]);
            for (T *sum = sums + i; sum < sums + h->value_size * TILE_QUERIES; sum += TILE_QUERIES)
                K(store)(sum, K(load)(sum) * fade);
        }
        K(drop_out)(h, t, scores);
        K(add_across)(&t, sums, h->in[VALUES], scores, h->value_size);
    }
    mover(sizeof(T))->copy(plane_at(h->out, first, 0), K(as_rows)(sums), t.queries, h->value_size);
    for (int i = 0; i < t.queries; i++)
        K(finish)(h, first + i, peaks[i / LANES][i % LANES], totals[i / LANES][i % LANES]);
}

static void K(attend_back)(const Head *h, int64_t first, void *scratch) {
    int64_t key_size = h->key_size, value_size = h->value_size;
    int64_t key_room = head_padded(key_size) * TILE_QUERIES;
    int64_t value_room = head_padded(value_size) * TILE_QUERIES;
    T *weights = scratch, *changes = weights + TILE_KEYS * TILE_QUERIES;
    T *queries = changes + TILE_KEYS * TILE_QUERIES, *query_rows = queries + key_room;
    T *sums = query_rows + key_room, *cotangents = sums + key_room;
    T *cotangent_rows = cotangents + value_room, peaks[TILE_QUERIES], overlaps[TILE_QUERIES];
    Tile t = K(begin)(h, first, queries);
    K(fetch)
    (&t, (Plane){(char *)query_rows, h->key_sums.row, sizeof(T)}, key_room, h->in[QUERIES],
     key_size);
    K(fetch)(&t, K(as_rows)(cotangents), value_room, h->in[COTANGENT], value_size);
    K(fetch)
    (&t, (Plane){(char *)cotangent_rows, h->value_sums.row, sizeof(T)}, value_room,
     h->in[COTANGENT], value_size);
    K(fetch)(&t, K(as_rows)(peaks), TILE_QUERIES, h->in[PEAKS], 1);
    K(fetch)(&t, K(as_rows)(overlaps), TILE_QUERIES, h->in[OVERLAPS], 1);
    K(scale)(query_rows, key_room, (T)h->scale);
    memset(sums, 0, (size_t)key_room * sizeof(T));

    while (K(score_next)(h, &t, queries, weights)) {
        K(dots)(&t, changes, h->in[VALUES], cotangents, value_size);
        K(drop_out)(h, t, changes);
        for (int row = 0; row < t.keys * TILE_QUERIES; row += TILE_QUERIES) {
            for (int i = 0; i < t.queries; i += LANES) {
                Vector weight = K(weight)(K(load)(weights + row + i) - K(load)(peaks + i));
                K(store)(weights + row + i, weight);
                K(store)
                (changes + row + i, weight * (K(load)(changes + row + i) - K(load)(overlaps + i)));
            }
        }
        K(drop_out)(h, t, weights);
        K(add_to_keys)(&t, h->value_sums, weights, cotangent_rows, value_size);
        K(add_to_keys)(&t, h->key_sums, changes, query_rows, key_size);
        K(add_across)(&t, sums, h->in[KEYS], changes, key_size);
    }
    K(scale)(sums, key_room, (T)h->scale);
    mover(sizeof(T))->copy(plane_at(h->out, first, 0), K(as_rows)(sums), t.queries, key_size);
}

static const AttentionLoops K(attention) = {K(attend), K(attend_back), K(add)};

#undef BY_TYPE
#undef DT
