/* sparse.k: sparse_gather of tensor/sparse.h. Neighbouring threads read along a row of x. */
KERNEL(OUT(T, out, 0) IN(i64, all_starts, 1) IN(i32, all_indices, 2) IN(T, all_data, 3)
       IN(T, all_x, 4), 5) {
    i64 lines = P(6), width = P(7);
    int data_walk = 8, x_walk = NEXT_WALK(data_walk);
    GLOBAL const i64 *starts = all_starts + P(1);
    GLOBAL const i32 *indices = all_indices + P(2);
    EACH_ITEM(element, P(5)) {
        i64 item = element, column = take_digit(&item, width), line = take_digit(&item, lines);
        i64 data = P(3), x = P(4) + column;
        LOCATE(data, item, data_walk);
        LOCATE(x, item, x_walk);
        T sum = 0;
        for (i64 at = starts[line], end = starts[line + 1]; at < end; at++)
            sum += all_data[data + at] * all_x[x + indices[at] * width];
        out[P(0) + element] = sum;
    }
}
