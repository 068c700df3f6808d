/* tile.k: stands before each product whose item is a group's: one layer of a tile of 64 by 64
 * results, made from panels that the group loads along whichever axis is contiguous. */
#define TILE 64
#define PANEL (sizeof(T) == 8 ? 8 : 16)

#define FIND_TILE                                                                       \
    i64 layer = FIRST + GROUP_ID, left = take_digit(&layer, (N + TILE - 1) / TILE) * TILE; \
    i64 top = take_digit(&layer, (M + TILE - 1) / TILE) * TILE;                         \
    i64 matrix = take_digit(&layer, MATRICES);                                          \
    i64 a_at = A_START + top * A_ROW, b_at = B_START + left * B_COLUMN;                 \
    LOCATE(a_at, matrix, A_WALK);                                                       \
    LOCATE(b_at, matrix, B_WALK)

#define EACH_PANEL(p) for (i64 p = layer * DEPTH, end = lesser(p + DEPTH, K); p < end; p += PANEL)

/* `along` is the stride of the inner axis, and `across` that of the other. */
#define LOAD_PANEL(panel, panel_across, panel_along, convert, from, across, along, width, p)      \
    for (u32 at_ = LOCAL_ID; at_ < TILE * PANEL; at_ += GROUP_SIZE) {                             \
        u32 i_ = along == 1 ? at_ / PANEL : at_ % TILE;                                           \
        u32 p_ = along == 1 ? at_ % PANEL : at_ / TILE;                                           \
        panel[i_ * (panel_across) + p_ * (panel_along)] =                                         \
            i_ < width && p + p_ < end ? convert((from)[i_ * across + (p + p_) * along]) : (T)0;  \
    }

#define LOAD_A(panel, across, along, p) \
    LOAD_PANEL(panel, across, along, from_a, a + a_at, A_ROW, A_COLUMN, M - top, p)
#define LOAD_B(panel, across, along, p) \
    LOAD_PANEL(panel, across, along, from_b, b + b_at, B_COLUMN, B_ROW, N - left, p)

#define STORE_RESULT(row, column, sum)                                     \
    do {                                                                   \
        i64 y = top + (row), x = left + (column);                          \
        i64 to = OUT_START + ((layer * MATRICES + matrix) * M + y) * N + x; \
        if (y < M && x < N) out[to] = (T)(ADDS ? out[to] + (sum) : (sum)); \
    } while (0)
