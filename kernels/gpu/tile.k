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
FUNCTION void load_panel(IN_SHARED T *panel, u32 panel_across, u32 panel_along,
                         GLOBAL const T *from, i64 across, i64 along, i64 width, i64 depth,
                         u32 id) {
    for (u32 at = id; at < TILE * PANEL; at += GROUP_SIZE) {
        u32 i = along == 1 ? at / PANEL : at % TILE, p = along == 1 ? at % PANEL : at / TILE;
        panel[i * panel_across + p * panel_along] =
            i < width && p < depth ? from[i * across + p * along] : (T)0;
    }
}

#define LOAD_A(panel, across, along, p) \
    load_panel(panel, across, along, a + a_at + p * A_COLUMN, A_ROW, A_COLUMN, M - top, \
               end - p, LOCAL_ID)
#define LOAD_B(panel, across, along, p) \
    load_panel(panel, across, along, b + b_at + p * B_ROW, B_COLUMN, B_ROW, N - left, \
               end - p, LOCAL_ID)

#define STORE_RESULT(row, column, sum)                                     \
    do {                                                                   \
        i64 y = top + (row), x = left + (column);                          \
        i64 to = OUT_START + ((layer * MATRICES + matrix) * M + y) * N + x; \
        if (y < M && x < N) out[to] = (T)(ADDS ? out[to] + (sum) : (sum)); \
    } while (0)
