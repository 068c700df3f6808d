/* resample.k: see tensor/resample.h. Transposed, a thread finds by bisection the first row whose
 * taps reach its own. */
FUNCTION i64 nearest_row(i64 row, i64 rows) { return row < 0 ? 0 : lesser(row, rows - 1); }

KERNEL(OUT(T, out, 0) IN(T, samples, 1) IN(i64, all_starts, 2) IN(T, all_weights, 3), 4) {
    i64 rows = P(5), in_rows = P(6), width = P(7), taps = P(8), transposed = P(9);
    GLOBAL const i64 *starts = all_starts + P(2);
    GLOBAL const T *weights = all_weights + P(3);
    EACH_ITEM(element, P(4)) {
        i64 item = element, column = take_digit(&item, width), row = take_digit(&item, rows);
        GLOBAL const T *line = samples + P(1) + item * in_rows * width + column;
        T sum = 0;
        if (transposed) {
            i64 i = 0;
            for (i64 end = in_rows; i < end;) {
                i64 middle = (i + end) / 2;
                if (nearest_row(starts[middle] + taps - 1, rows) < row) i = middle + 1;
                else end = middle;
            }
            for (; i < in_rows && nearest_row(starts[i], rows) <= row; i++)
                for (i64 tap = 0; tap < taps; tap++)
                    if (nearest_row(starts[i] + tap, rows) == row && weights[i * taps + tap] != 0)
                        sum += weights[i * taps + tap] * line[i * width];
        } else {
            for (i64 tap = 0; tap < taps; tap++) {
                T weight = weights[row * taps + tap];
                i64 from = nearest_row(starts[row] + tap, in_rows);
                if (weight != 0) sum += weight * line[from * width];
            }
        }
        out[P(0) + element] = sum;
    }
}
