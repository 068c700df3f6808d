/* distances.inc: a block of distances, for T. */

/* Once it is inlined, `order` must be a constant: 1, 2, or 0 for the greatest difference. */
INLINE void K(measure)(K(Block) * block, const T *const *rows, ptrdiff_t step, const T *panel,
                       int64_t from, int64_t end, int order) {
    K(Block) b = {{{{0}}}};
    for (int64_t k = from; k < end; k++) {
        UNROLLED for (int i = 0; i < BLOCK_ROWS; i++) {
            Vector from_a = K(splat)(rows[i][k * step]);
            UNROLLED for (int j = 0; j < BLOCK_VECTORS; j++) {
                Vector d = from_a - K(load)(panel + k * BLOCK_WIDTH + j * LANES);
                Vector *sum = &b.sums[i][j];
                *sum = order == 2   ? K(madd)(d, d, *sum)
                       : order == 1 ? *sum + K(size)(d)
                                    : K(larger)(*sum, K(size)(d));
            }
        }
    }
    UNROLLED for (int i = 0; i < BLOCK_ROWS; i++) {
        UNROLLED for (int j = 0; j < BLOCK_VECTORS; j++) {
            block->sums[i][j] = from ? block->sums[i][j] + b.sums[i][j] : b.sums[i][j];
        }
    }
}

/* Long sums go in layers, to keep their digits. */
static void K(distances)(Plane out, Plane a, const char *panel, int64_t rows, int64_t depth,
                         int columns, double order) {
    enum { LAYER = 512 };
    ptrdiff_t step = a.column / (ptrdiff_t)sizeof(T);
    for (int64_t top = 0; top < rows; top += BLOCK_ROWS) {
        const T *starts[BLOCK_ROWS];
        for (int i = 0; i < BLOCK_ROWS; i++)
            starts[i] = (const T *)plane_at(a, top + i < rows ? top + i : top, 0).data;
        K(Block) block;
        if (order > 2) K(measure)(&block, starts, step, (const T *)panel, 0, depth, 0);
        for (int64_t from = 0; order <= 2 && from < depth; from += LAYER) {
            int64_t end = from + LAYER < depth ? from + LAYER : depth;
            if (order == 2) K(measure)(&block, starts, step, (const T *)panel, from, end, 2);
            if (order == 1) K(measure)(&block, starts, step, (const T *)panel, from, end, 1);
        }
        for (int i = 0; i < BLOCK_ROWS && top + i < rows; i++) {
            T *to = (T *)plane_at(out, top + i, 0).data;
            for (int j = 0; j * LANES < columns; j++) {
                Vector v = order == 2 ? K(root)(block.sums[i][j]) : block.sums[i][j];
                if ((j + 1) * LANES <= columns) {
                    K(store)(to + j * LANES, v);
                } else {
                    EACH_LANE if (j * LANES + l < columns) to[j * LANES + l] = v[l];
                }
            }
        }
    }
}
