/* sparse_sparse.inc: the loops of sparse_sparse.c. */

/* The scratch is a row of sums and then a tree, and each line leaves both clear. */
static void K(multiply_lines)(void *job, int64_t share, int worker) {
    const Pair p = *(Pair *)job;
    T *sums = (T *)(p.scratch + (size_t)worker * p.scratch_each), *data = p.out;
    const Tree tree = tree_at((uint64_t *)(sums + round_up(p.width, WORD_BITS)), p.width);
    int32_t *indices = (int32_t *)(data + p.starts[p.a.count]);
    int64_t last = first_of_share(&p.a, share + 1, p.shares);
    for (int64_t line = first_of_share(&p.a, share, p.shares); line < last; line++) {
        int64_t low = INT32_MAX, high = 0;
        for (int64_t at = p.a.starts[line]; at < p.a.starts[line + 1]; at++) {
            fetch_ahead(&p, at, sizeof(T));
            int64_t i = p.b.starts[p.a.indices[at]], end = p.b.starts[p.a.indices[at] + 1];
            if (i == end) continue;
            low = min_i64(low, p.b.indices[i]), high = max_i64(high, p.b.indices[end - 1]);
            for (T factor = ((const T *)p.a.data)[at]; i < end; i++) {
                sums[p.b.indices[i]] += K(times)(factor, ((const T *)p.b.data)[i]);
                tree_add(&tree, (uint32_t)p.b.indices[i]);
            }
        }
        tree_drain(&tree, (int32_t)low, (int32_t)high, indices + p.starts[line]);
        for (int64_t i = p.starts[line], end = p.starts[line + 1]; i < end; i++) {
            data[i] = sums[indices[i]];
            sums[indices[i]] = 0;
        }
    }
}

static void K(add_lines)(void *job, int64_t share, int worker) {
    (void)worker;
    const Pair p = *(Pair *)job;
    const T *a_data = p.a.data, *b_data = p.b.data;
    T *data = p.out;
    int32_t *indices = (int32_t *)(data + p.starts[p.a.count]);
    int64_t last = first_of_share(&p.a, share + 1, p.shares);
    for (int64_t line = first_of_share(&p.a, share, p.shares); line < last; line++) {
        int64_t i = p.a.starts[line], a_end = p.a.starts[line + 1];
        int64_t j = p.b.starts[line], b_end = p.b.starts[line + 1];
        for (int64_t at = p.starts[line], end = p.starts[line + 1]; at < end; at++) {
            /* A line that has ended has the highest index. Buffers have slack to read there. */
            uint32_t a = (uint32_t)p.a.indices[i] | -(uint32_t)(i == a_end);
            uint32_t b = (uint32_t)p.b.indices[j] | -(uint32_t)(j == b_end);
            T left[] = {0, a_data[i]}, right[] = {0, b_data[j]};
            indices[at] = (int32_t)(a < b ? a : b);
            data[at] = left[a <= b] + right[b <= a];
            i += a <= b, j += b <= a;
        }
    }
}
