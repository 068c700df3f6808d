/* resample.inc: the loops of resample.c, for the float type T. Each works on `count` lines that lie
 * `in_gap` and `out_gap` apart. With those constant, the compiler keeps them in registers. */

ALWAYS_INLINE void K(filter)(const Resampling *r, T *restrict out, const T *restrict in, int64_t i,
                             int count, int64_t out_gap, int64_t in_gap) {
    const T *weights = (const T *)r->weights + i * r->taps;
    T sums[BLOCK] = {0};
    for (int64_t tap = 0; tap < r->taps; tap++) {
        if (weights[tap] == 0) continue;
        const T *row = in + source_row(r, i, tap) * r->width;
#pragma GCC unroll 16
        for (int k = 0; k < count; k++) sums[k] += weights[tap] * row[k * in_gap];
    }
#pragma GCC unroll 16
    for (int k = 0; k < count; k++) out[i * r->width + k * out_gap] = sums[k];
}

ALWAYS_INLINE void K(spread)(const Resampling *r, T *restrict out, const T *restrict in, int64_t i,
                             int count, int64_t out_gap, int64_t in_gap) {
    const T *weights = (const T *)r->weights + i * r->taps;
    T shares[BLOCK];
#pragma GCC unroll 16
    for (int k = 0; k < count; k++) shares[k] = in[i * r->width + k * in_gap];
    for (int64_t tap = 0; tap < r->taps; tap++) {
        T weight = weights[tap], *row = out + source_row(r, i, tap) * r->width;
        if (weight == 0) continue;
#pragma GCC unroll 16
        for (int k = 0; k < count; k++) row[k * out_gap] += weight * shares[k];
    }
}

ALWAYS_INLINE void K(apply)(const Resampling *r, T *out, const T *in, int64_t i, int count,
                            int64_t out_gap, int64_t in_gap) {
    if (r->transposed) {
        K(spread)(r, out, in, i, count, out_gap, in_gap);
    } else {
        K(filter)(r, out, in, i, count, out_gap, in_gap);
    }
}

static void K(task)(void *data, int64_t task, int worker) {
    (void)worker;
    const Resampling copy = *(Resampling *)data, *r = &copy; /* which no store can change */
    int64_t item = task / r->stretches * r->items_per_task, at = task % r->stretches * r->stretch;
    int64_t end = min_i64(item + r->items_per_task, r->items);
    int64_t in_size = (r->transposed ? r->m : r->n) * r->width;
    int64_t out_size = (r->transposed ? r->n : r->m) * r->width;
    Range rows = {0, r->m}, columns = {0, r->width}, *cut = r->transposed ? &columns : &rows;
    *cut = (Range){at, min_i64(at + r->stretch, cut->end)};
    for (int count; item < end; item += count) {
        const T *in = (const T *)r->in + item * in_size;
        T *out = (T *)r->out + item * out_size;
        count = r->width < BLOCK && end - item >= ITEMS_AT_ONCE ? ITEMS_AT_ONCE : 1;
        if (r->transposed && r->stretches == 1) {
            memset(out, 0, (size_t)(count * out_size) * sizeof(T));
        } else if (r->transposed) {
            for (int64_t j = 0; j < r->n; j++)
                memset(out + j * r->width + at, 0, (size_t)(columns.end - at) * sizeof(T));
        }
        if (count > 1) {
            for (int64_t k = 0; k < r->width; k++)
                for (int64_t i = rows.first; i < rows.end; i++)
                    K(apply)(r, out + k, in + k, i, ITEMS_AT_ONCE, out_size, in_size);
            continue;
        }
        for (int64_t i = rows.first; i < rows.end; i++) {
            int64_t k = columns.first;
            for (; k + BLOCK <= columns.end; k += BLOCK)
                K(apply)(r, out + k, in + k, i, BLOCK, 1, 1);
            for (; k < columns.end; k++) K(apply)(r, out + k, in + k, i, 1, 1, 1);
        }
    }
}

#undef T
#undef K
