/* product_dots.k: an item is a thread's: one lane of one layer of one result. Lanes take turns
 * along the inner axis, and each gives a layer of its own. Without HAS_B, b is all ones. Runs of
 * floats are added by Kahan's method, whose correction can wait in `lows` for the next stretch. */
#define RUN 16

PRODUCT_KERNEL {
    for (i64 item = FIRST + THREAD_ID; item < END; item += THREAD_COUNT) {
        i64 layer = item, lane = take_digit(&layer, LANES), results = MATRICES * M * N;
        i64 result = take_digit(&layer, results), matrix = result;
        i64 b_at = B_START + take_digit(&matrix, N) * B_COLUMN;
        i64 a_at = A_START + take_digit(&matrix, M) * A_ROW;
        LOCATE(a_at, matrix, A_WALK);
        LOCATE(b_at, matrix, B_WALK);
        i64 to = OUT_START + (layer * LANES + lane) * results + result;
        Sum sum = ADDS ? out[to] : (T)0, low = ADDS && KEEPS_LOWS ? lows[result] : (T)0;
        for (i64 p = layer * DEPTH + lane, end = lesser((layer + 1) * DEPTH, K); p < end;) {
            Sum run = low, before = sum;
            for (int i = 0; i < RUN && p < end; i++, p += LANES)
                run = MULTIPLY_ADD(from_a(a[a_at + p * A_COLUMN]),
                                   HAS_B ? from_b(b[b_at + p * B_ROW]) : (T)1, run);
            sum += run;
            low = IS_FLOAT && sum - sum == 0 ? run - (sum - before) : 0;
        }
        out[to] = (T)sum;
        if (KEEPS_LOWS) lows[result] = (T)low;
    }
}
