/* sparse_dense.inc: the loops of sparse_dense.c. Each task copies its Product, which no store can
 * then change. */

/* Gathering */

ALWAYS_INLINE T K(term)(const Product *p, int64_t at) {
    const T *x = p->x;
    fetch(x, p->lines.indices[at + AHEAD], sizeof(T), 1);
    return K(times)(((const T *)p->lines.data)[at], x[p->lines.indices[at]]);
}

/* A long line has four sums, so that no addition waits for the last. */
ALWAYS_INLINE T K(gather_one)(const Product *p, int64_t at, int64_t end) {
    T sum = 0;
    if (end - at >= LONG_LINE) {
        T a = 0, b = 0, c = 0;
        for (; at + 4 <= end; at += 4) {
            fetch(p->lines.data, at + STREAM_AHEAD, sizeof(T), 1);
            sum += K(term)(p, at), a += K(term)(p, at + 1);
            b += K(term)(p, at + 2), c += K(term)(p, at + 3);
        }
        sum = (sum + a) + (b + c);
    }
    for (; at < end; at++) sum += K(term)(p, at);
    return sum;
}

/* Gives the column after the last block of `count` that fits. */
ALWAYS_INLINE int64_t K(gather_blocks)(const Product *p, int64_t line, int64_t column, int count) {
    for (; count && column + count <= p->width; column += count) {
        const T *x = (const T *)p->x + column, *data = p->lines.data;
        T sums[BLOCK_BYTES / sizeof(T)] = {0};
        for (int64_t at = p->lines.starts[line], end = p->lines.starts[line + 1]; at < end; at++) {
            fetch(x, p->lines.indices[at + BLOCKS_AHEAD] * p->width, sizeof(T), count * sizeof(T));
            const T *row = x + p->lines.indices[at] * p->width, datum = data[at];
#pragma GCC unroll 32
            for (int k = 0; k < count; k++) sums[k] += K(times)(datum, row[k]);
        }
        T *out = (T *)p->out + line * p->width + column;
#pragma GCC unroll 32
        for (int k = 0; k < count; k++) out[k] = sums[k];
    }
    return column;
}

static void K(gather)(void *job, int64_t share, int worker) {
    (void)worker;
    enum { BLOCK = BLOCK_BYTES / sizeof(T) };
    const Product copy = *(Product *)job, *p = &copy;
    const int64_t *starts = p->lines.starts;
    int64_t line = first_of_share(&p->lines, share, p->shares);
    int64_t end = first_of_share(&p->lines, share + 1, p->shares);
    for (; p->width == 1 && line < end; line++) {
        fetch(p->lines.data, starts[line] + STREAM_AHEAD, sizeof(T), RUN * sizeof(T));
        fetch(p->lines.indices, starts[line] + STREAM_AHEAD, sizeof(int32_t), 1);
        ((T *)p->out)[line] = K(gather_one)(p, starts[line], starts[line + 1]);
    }
    for (; line < end; line++) {
        int64_t column = K(gather_blocks)(p, line, 0, BLOCK);
        column = K(gather_blocks)(p, line, column, BLOCK / 2);
        column = K(gather_blocks)(p, line, column, BLOCK / 4);
        column = K(gather_blocks)(p, line, column, BLOCK / 8);
        column = K(gather_blocks)(p, line, column, BLOCK / 16);
        K(gather_blocks)(p, line, column, BLOCK / 32);
    }
}

/* Spreading */

ALWAYS_INLINE void K(add_multiple)(T *restrict to, T factor, const T *restrict from,
                                   int64_t width) {
    enum { STEP = 32 / sizeof(T) };
    int64_t k = 0;
    for (; k + STEP <= width; k += STEP) {
#pragma GCC unroll 8
        for (int i = 0; i < STEP; i++) to[k + i] += K(times)(factor, from[k + i]);
    }
#pragma GCC unroll 4
    for (; k < width; k++) to[k] += K(times)(factor, from[k]);
}

ALWAYS_INLINE void K(spread_lines)(const Product *p, T *out, int64_t share, int64_t width) {
    const int32_t *indices = p->lines.indices;
    const T *data = p->lines.data;
    int64_t last = first_of_share(&p->lines, share + 1, p->shares);
    size_t row_bytes = (size_t)width * sizeof(T);
    bool is_small = (size_t)p->rows * row_bytes <= NEAR_BYTES;
    int64_t ahead = width <= NARROW ? AHEAD : BLOCKS_AHEAD;
    Range rows = {0};
    if (!share) rows = reach(rows, 0, p->rows - 1, (char *)out, p->rows, row_bytes);
    for (int64_t line = first_of_share(&p->lines, share, p->shares); line < last; line++) {
        int64_t at = p->lines.starts[line], end = p->lines.starts[line + 1];
        if (at == end) continue;
        if (indices[at] < rows.first || indices[end - 1] >= rows.end)
            rows = reach(rows, indices[at], indices[end - 1], (char *)out, p->rows, row_bytes);
        const T *from = (const T *)p->x + line * width;
        T held[NARROW]; /* which no store can change */
        if (width <= NARROW) from = memcpy(held, from, row_bytes);
        do {
            fetch(data, at + STREAM_AHEAD, sizeof(T), RUN * sizeof(T));
            fetch(indices, at + STREAM_AHEAD, sizeof(int32_t), 1);
            int64_t stop = min_i64(at + RUN, end);
            if (is_small || llabs((int64_t)indices[at + ahead] - indices[at]) < NEAR_ROWS)
                for (; at < stop; at++)
                    K(add_multiple)(out + indices[at] * width, data[at], from, width);
            for (; at < stop; at++) {
                fetch(out, indices[at + ahead] * width, sizeof(T), row_bytes);
                K(add_multiple)(out + indices[at] * width, data[at], from, width);
            }
        } while (at < end);
    }
    p->reached[share] = rows;
}

static void K(spread_to_layer)(void *job, int64_t layer, int worker) {
    (void)worker;
    const Product p = *(Product *)job;
    int64_t size = p.rows * p.width;
    T *out = layer ? (T *)p.layers + (layer - 1) * size : p.out;
    switch (p.width) {
    case 1: K(spread_lines)(&p, out, layer, 1); break;
    case 2: K(spread_lines)(&p, out, layer, 2); break;
    case 3: K(spread_lines)(&p, out, layer, 3); break;
    case NARROW: K(spread_lines)(&p, out, layer, NARROW); break;
    default: K(spread_lines)(&p, out, layer, p.width);
    }
}

static void K(add_layers)(void *job, int64_t piece, int worker) {
    (void)worker;
    const Product p = *(Product *)job;
    for (int64_t layer = 1; layer < p.shares; layer++) {
        int64_t first = max_i64(piece * PIECE, p.reached[layer].first * p.width);
        int64_t end = min_i64((piece + 1) * PIECE, p.reached[layer].end * p.width);
        const T *from = (const T *)p.layers + (layer - 1) * p.rows * p.width;
        for (int64_t i = first; i < end; i++) ((T *)p.out)[i] += from[i];
    }
}

/* The entries of a strip are picked out without a branch, and can then be fetched ahead. */
typedef struct {
    int32_t rows[QUEUE + BLOCKS_AHEAD];
    int64_t lines[QUEUE];
    T data[QUEUE];
} K(Queue);

static void K(spread_queue)(const Product *p, const K(Queue) * q, int count) {
    T *out = p->out;
    const T *x = p->x;
    for (int64_t i = 0, width = p->width; i < count; i++) {
        fetch(out, q->rows[i + BLOCKS_AHEAD] * width, sizeof(T), (size_t)width * sizeof(T));
        K(add_multiple)(out + q->rows[i] * width, q->data[i], x + q->lines[i] * width, width);
    }
}

static void K(spread_to_strip)(void *job, int64_t strip, int worker) {
    (void)worker;
    const Product p = *(Product *)job;
    const int32_t *indices = p.lines.indices;
    int64_t top = p.rows * strip / p.shares, height = p.rows * (strip + 1) / p.shares - top;
    memset((T *)p.out + top * p.width, 0, (size_t)(height * p.width) * sizeof(T));
    K(Queue) q = {0};
    int count = 0;
    for (int64_t line = 0; line < p.lines.count; line++) {
        int64_t at = p.lines.starts[line], end = p.lines.starts[line + 1];
        if (at == end || indices[at] >= top + height || indices[end - 1] < top) continue;
        for (; at < end; at++) {
            q.rows[count] = indices[at];
            q.lines[count] = line;
            q.data[count] = ((const T *)p.lines.data)[at];
            count += (uint64_t)(indices[at] - top) < (uint64_t)height;
            if (count == QUEUE) K(spread_queue)(job, &q, count), count = 0;
        }
    }
    K(spread_queue)(job, &q, count);
}
