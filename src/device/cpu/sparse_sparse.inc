/* sparse_sparse.inc: the loop of sparse_sparse.c. Its scratch is a row of sums and then a tree, and
 * each line leaves both clear. */

static void K(multiply_lines)(void *job, int64_t share, int worker) {
    const Product p = *(Product *)job;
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
