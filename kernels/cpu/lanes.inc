/* lanes.inc: factorisations of small matrices of T, one in each lane. */

INLINE Vector *K(row)(const Lanes *lanes, int i) {
    return (Vector *)lanes->cells + (ptrdiff_t)i * lanes->width;
}

INLINE LaneMask K(lanes_of)(Mask mask) {
    LaneMask bits = 0;
    SIMD_OR(bits) for (int i = 0; i < LANES; i++) bits |= (LaneMask)mask[i] & 1U << i;
    return bits;
}

INLINE bool K(is_in)(Triangle part, int i, int j) {
    return part == WHOLE || (part == LOWER ? j <= i : j >= i);
}

static LaneMask K(take)(const Lanes *lanes, LaneBlock block, const char *const *starts,
                        int64_t row_stride, int64_t column_stride) {
    int64_t corner = 0;
    if (block.is_reversed) {
        corner = (block.rows - 1) * row_stride + (block.columns - 1) * column_stride;
        row_stride = -row_stride, column_stride = -column_stride;
    }
    const T *from[LANES];
    for (int l = 0; l < LANES; l++) from[l] = (const T *)starts[l < lanes->count ? l : 0] + corner;
    Mask unfinite = {0};
    for (int i = 0; i < block.rows; i++) {
        Vector *row = K(row)(lanes, i) + block.column;
        for (int j = 0; j < block.columns; j++) {
            Vector v = {0};
            int64_t at = i * row_stride + j * column_stride;
            if (K(is_in)(block.part, i, j)) EACH_LANE v[l] = from[l][at];
            row[j] = v;
            unfinite |= v * 0 != 0;
        }
    }
    return K(lanes_of)(unfinite);
}

static void K(give)(const Lanes *lanes, LaneBlock block, char *out, int64_t lane_stride) {
    int step = block.is_reversed ? -1 : 1, count = lanes->count;
    T *to = (T *)out + (block.is_reversed ? block.rows * block.columns - 1 : 0);
    for (int i = 0; i < block.rows; i++) {
        const Vector *row = K(row)(lanes, i) + block.column;
        for (int j = 0; j < block.columns; j++, to += step) {
            Vector v = K(is_in)(block.part, i, j) ? row[j] : (Vector){0};
            EACH_LANE if (l < count) to[l * lane_stride] = v[l];
        }
    }
}

static void K(set_identity)(const Lanes *lanes, int column) {
    for (int i = 0; i < lanes->rows; i++)
        for (int j = column; j < lanes->width; j++) K(row)(lanes, i)[j] = K(splat)(j - column == i);
}

INLINE void K(subtract_times)(Vector *row, Vector factor, const Vector *other, int from, int end) {
    for (int j = from; j < end; j++) row[j] = K(madd)(-factor, other[j], row[j]);
}

/* A row that goes down changes its sign, which keeps both the determinant and the solution. */
static void K(eliminate)(const Lanes *lanes) {
    int n = lanes->rows, width = lanes->width;
    for (int k = 0; k + 1 < n; k++) {
        Vector *top = K(row)(lanes, k), best = K(size)(top[k]);
        Mask place = (Mask){0} + k;
        for (int i = k + 1; i < n; i++) {
            Vector size = K(size)(K(row)(lanes, i)[k]);
            Mask is_better = size > best;
            best = K(choose)(is_better, size, best);
            place = (is_better & i) | (~is_better & place);
        }
        uint32_t chosen = 0;
        SIMD_OR(chosen) for (int l = 0; l < LANES; l++) chosen |= 1U << place[l];
        for (chosen &= ~(1U << k); chosen; chosen &= chosen - 1) {
            Vector *row = K(row)(lanes, __builtin_ctz(chosen));
            Mask swaps = place == __builtin_ctz(chosen);
            for (int j = k; j < width; j++) {
                Vector upper = top[j];
                top[j] = K(choose)(swaps, row[j], upper);
                row[j] = K(choose)(swaps, 0 - upper, row[j]);
            }
        }
        Vector pivot = K(choose)(best == 0, K(splat)(1), top[k]);
        for (int i = k + 1; i < n; i++)
            K(subtract_times)(K(row)(lanes, i), K(row)(lanes, i)[k] / pivot, top, k + 1, width);
    }
}

static LaneMask K(substitute)(const Lanes *lanes) {
    int n = lanes->rows, width = lanes->width;
    Mask is_singular = {0};
    for (int i = n; i--;) {
        Vector *row = K(row)(lanes, i);
        for (int k = n - 1; k > i; k--) K(subtract_times)(row, row[k], K(row)(lanes, k), n, width);
        for (int j = n; j < width; j++) row[j] = row[j] / row[i] + 0; /* which makes -0 plain */
        is_singular |= row[i] == 0;
    }
    return K(lanes_of)(is_singular);
}

static LaneMask K(cholesky)(const Lanes *lanes) {
    Mask is_indefinite = {0};
    for (int j = 0; j < lanes->rows; j++) {
        const Vector *top = K(row)(lanes, j);
        for (int i = j; i < lanes->rows; i++) {
            Vector *row = K(row)(lanes, i), rest = row[j];
            for (int k = 0; k < j; k++) rest = K(madd)(-row[k], top[k], rest);
            if (i == j) is_indefinite |= ~(rest > 0);
            row[j] = i == j ? K(root)(rest) : rest / top[j];
        }
    }
    return K(lanes_of)(is_indefinite);
}

/* Whether each element is zero, or of a size whose square can be summed without loss. */
OUTLINE Mask K(is_moderate)(const Lanes *lanes, int columns) {
    Mask all = ~(Mask){0};
    for (int i = 0; i < lanes->rows; i++) {
        for (int j = 0; j < columns; j++) {
            Vector v = K(row)(lanes, i)[j];
            all &= (v == 0) | ((v * v > SAFE_SQUARE) & (v * v < 1 / SAFE_SQUARE));
        }
    }
    return all;
}

/* Applies the reflector below the diagonal in column k to the columns from `from` to `end`. */
OUTLINE void K(reflect)(const Lanes *lanes, int k, Vector tau, int from, int end) {
    Vector sums[2 * MOST_LANE_ROWS], *top = K(row)(lanes, k);
    for (int j = from; j < end; j++) sums[j] = top[j];
    for (int i = k + 1; i < lanes->rows; i++)
        K(subtract_times)(sums, -K(row)(lanes, i)[k], K(row)(lanes, i), from, end);
    for (int j = from; j < end; j++) top[j] -= sums[j] *= tau;
    for (int i = k + 1; i < lanes->rows; i++)
        K(subtract_times)(K(row)(lanes, i), K(row)(lanes, i)[k], sums, from, end);
}

/* The signs are LAPACK's. */
static LaneMask K(qr)(const Lanes *lanes, int columns) {
    int m = lanes->rows, steps = m < columns ? m : columns;
    Mask is_sound = K(is_moderate)(lanes, columns);
    Vector taus[MOST_LANE_ROWS];
    for (int k = 0; k < steps; k++) {
        Vector *corner = &K(row)(lanes, k)[k], alpha = *corner, below = {0};
        Mask is_done = ~(Mask){0};
        for (int i = k + 1; i < m; i++) {
            Vector v = K(row)(lanes, i)[k];
            below = K(madd)(v, v, below);
            is_done &= v == 0;
        }
        is_sound &= is_done | (below > SAFE_SQUARE);
        Vector beta = K(signed_as)(K(root)(K(madd)(alpha, alpha, below)), -alpha);
        Vector scale = K(choose)(is_done, (Vector){0}, 1 / (alpha - beta));
        taus[k] = K(choose)(is_done, (Vector){0}, (beta - alpha) / beta);
        *corner = K(choose)(is_done, alpha, beta);
        for (int i = k + 1; i < m; i++) K(row)(lanes, i)[k] *= scale;
        K(reflect)(lanes, k, taus[k], k + 1, columns);
    }
    for (int k = steps; lanes->width > columns && k--;)
        K(reflect)(lanes, k, taus[k], columns + k, lanes->width);
    return K(lanes_of)(~is_sound);
}

/* Jacobi's rotation for the symmetric [a, b; b, d]. A lane that does not turn stays as it is. */
typedef struct {
    Vector tangent, cosine, sine;
} K(Turn);

INLINE K(Turn) K(turn)(Mask turns, Vector a, Vector b, Vector d) {
    Vector half = (d - a) / 2, length = K(root)(K(madd)(half, half, b * b));
    Vector tangent = K(choose)(turns, b / (half + K(signed_as)(length, half)), (Vector){0});
    Vector cosine = 1 / K(root)(K(madd)(tangent, tangent, K(splat)(1)));
    return (K(Turn)){tangent, cosine, tangent * cosine};
}

INLINE void K(rotate)(K(Turn) turn, Vector *x, Vector *y) {
    Vector was = *x;
    *x = K(madd)(turn.cosine, was, -turn.sine * *y);
    *y = K(madd)(turn.cosine, *y, turn.sine * was);
}

/* Divides by the power of two that brings the largest element near 1, and gives that. */
OUTLINE Vector K(normalise)(const Lanes *lanes) {
    Vector *cells = K(row)(lanes, 0), largest = K(splat)(SAFE_SQUARE);
    int count = lanes->rows * lanes->width;
    for (int i = 0; i < count; i++) largest = K(larger)(largest, K(size)(cells[i]));
    Vector unit = (Vector)((Mask)largest & (Mask)K(splat)((T)INFINITY)), inverse = 1 / unit;
    for (int i = 0; i < count; i++) cells[i] *= inverse;
    return unit;
}

OUTLINE void K(sort)(Vector *values, int count, bool descends) {
    for (int i = 1; i < count; i++) {
        for (int j = i; j > 0; j--) {
            Vector before = values[j - 1], after = values[j];
            Mask swaps = descends ? before < after : before > after;
            values[j - 1] = K(choose)(swaps, after, before);
            values[j] = K(choose)(swaps, before, after);
        }
    }
}

INLINE Vector *K(lower)(Vector *a, int n, int i, int j) {
    return &a[i > j ? i * n + j : j * n + i];
}

/* An element is dropped once it cannot move either of its two eigenvalues. */
static LaneMask K(eigenvalues)(const Lanes *lanes) {
    int n = lanes->rows;
    Vector unit = K(normalise)(lanes), *a = K(row)(lanes, 0);
    Mask is_sound = K(is_moderate)(lanes, n), moved = is_sound;
    for (int sweep = 0; sweep < MOST_SWEEPS && K(lanes_of)(moved); sweep++) {
        moved = (Mask){0};
        for (int p = 0; p < n; p++) {
            for (int q = p + 1; q < n; q++) {
                Vector *pp = &a[p * n + p], *qq = &a[q * n + q], b = a[q * n + p];
                Mask turns = b * b > EPSILON * EPSILON / 4 * K(size)(*pp * *qq) + SAFE_SQUARE;
                a[q * n + p] = (Vector){0};
                if (!K(lanes_of)(turns)) continue;
                moved |= turns;
                K(Turn) turn = K(turn)(turns, *pp, b, *qq);
                *pp = K(madd)(-turn.tangent, b, *pp);
                *qq = K(madd)(turn.tangent, b, *qq);
                for (int i = 0; i < n; i++) {
                    if (i == p || i == q) continue;
                    K(rotate)(turn, K(lower)(a, n, i, p), K(lower)(a, n, i, q));
                }
            }
        }
    }
    for (int i = 0; i < n; i++) a[i] = a[i * n + i] * unit + 0;
    K(sort)(a, n, false);
    return K(lanes_of)(moved | ~is_sound);
}

INLINE Vector K(column_product)(const Lanes *lanes, int p, int q) {
    Vector sum = {0};
    for (int i = 0; i < lanes->rows; i++)
        sum = K(madd)(K(row)(lanes, i)[p], K(row)(lanes, i)[q], sum);
    return sum;
}

/* Turns pairs of columns until all are orthogonal. Their lengths are then the values. */
static LaneMask K(singular_values)(const Lanes *lanes) {
    int n = lanes->width;
    Vector unit = K(normalise)(lanes), *a = K(row)(lanes, 0);
    Mask is_sound = K(is_moderate)(lanes, n), moved = is_sound;
    T tolerance = EPSILON * EPSILON * (T)lanes->rows;
    for (int sweep = 0; sweep < MOST_SWEEPS && K(lanes_of)(moved); sweep++) {
        moved = (Mask){0};
        for (int p = 0; p < n; p++) {
            for (int q = p + 1; q < n; q++) {
                Vector pp = K(column_product)(lanes, p, p), qq = K(column_product)(lanes, q, q);
                Vector pq = K(column_product)(lanes, p, q);
                Mask turns = pq * pq > tolerance * pp * qq + SAFE_SQUARE;
                if (!K(lanes_of)(turns)) continue;
                moved |= turns;
                K(Turn) turn = K(turn)(turns, pp, pq, qq);
                for (int i = 0; i < lanes->rows; i++)
                    K(rotate)(turn, &K(row)(lanes, i)[p], &K(row)(lanes, i)[q]);
            }
        }
    }
    for (int j = 0; j < n; j++) {
        Vector square = K(column_product)(lanes, j, j);
        is_sound &= (square == 0) | (square * square > SAFE_SQUARE / (EPSILON * EPSILON));
        a[j] = K(root)(square) * unit;
    }
    K(sort)(a, n, true);
    return K(lanes_of)(moved | ~is_sound);
}
