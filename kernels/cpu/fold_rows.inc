/* fold_rows.inc: the extremes of rows of one float type, and their places. The order of a fold
 * matters only among NaNs and between the two zeros, and rows with those go the plain way. */
typedef T K(Vector) __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(T))));
enum { K(LANES) = VECTOR_BYTES / sizeof(T) };

INLINE K(Vector) K(better)(K(Vector) a, K(Vector) b, bool greatest) {
    return greatest ? K(max)(a, b) : K(min)(a, b);
}

/* The extreme, in every lane. *total gets the sum of the elements, so it is NaN if any is. */
INLINE K(Vector) K(extreme)(const T *row, int columns, bool greatest, K(Vector) * total) {
    const K(Vector) *at = (const K(Vector) *)row, *end = at + (columns - 1) / K(LANES);
    K(Vector) best = *(const K(Vector) *)(row + columns - K(LANES)), other = best, sum = best;
    for (; at + 4 <= end; at += 4) {
        best = K(better)(best, K(better)(at[0], at[1], greatest), greatest);
        other = K(better)(other, K(better)(at[2], at[3], greatest), greatest);
        sum += (at[0] + at[1]) + (at[2] + at[3]);
    }
    for (; at < end; at++) best = K(better)(best, *at, greatest), sum += *at;
    best = K(better)(best, other, greatest);
    UNROLLED for (int half = K(LANES) / 2; half; half /= 2) {
        best = K(better)(best, K(exchanged)(best, half), greatest);
    }
    *total = sum;
    return best;
}

/* There is a match, and a row that has no NaN has it before the slack. */
INLINE int K(place_of)(const T *row, K(Vector) best) {
    for (int start = 0;; start += K(LANES)) {
        unsigned found = K(equal_lanes)(*(const K(Vector) *)(row + start), best);
        if (found) return start + __builtin_ctz(found);
    }
}

INLINE void K(extremes)(char *out, const char *in, ptrdiff_t pitch, int rows, int columns,
                        bool greatest, bool places, const Reducer *plain) {
    for (int r = 0; r < rows; r++, in += pitch, out += places ? sizeof(int64_t) : sizeof(T)) {
        K(Vector) total, best = K(extreme)((const T *)in, columns, greatest, &total);
        if (K(equal_lanes)(total, total) != (1U << K(LANES)) - 1 || (!places && best[0] == 0)) {
            plain->rows(out, in, pitch, 1, columns);
        } else if (places) {
            *(int64_t *)out = K(place_of)((const T *)in, best);
        } else {
            *(T *)out = best[0];
        }
    }
}

#define DEFINE_EXTREMES(name, greatest, places) \
    DEFINE_ROWS(K(name),                        \
                K(extremes)(out, in, pitch, rows, columns, greatest, places, &K(plain_##name)))
DEFINE_EXTREMES(minima, false, false)
DEFINE_EXTREMES(maxima, true, false)
DEFINE_EXTREMES(argminima, false, true)
DEFINE_EXTREMES(argmaxima, true, true)

static void K(install)(Loops *table) {
    REPLACE(table->fold[FOLD_MIN][PASTE(DT_, DT)], K(minima))
    REPLACE(table->fold[FOLD_MAX][PASTE(DT_, DT)], K(maxima))
    REPLACE(table->fold[FOLD_ARGMIN][PASTE(DT_, DT)], K(argminima))
    REPLACE(table->fold[FOLD_ARGMAX][PASTE(DT_, DT)], K(argmaxima))
}

#undef DEFINE_EXTREMES
#undef DT
