/* product_tiles.k: an item is a group's: one layer of a tile of 64 by 64 results. Each thread sums
 * 4 by 4 of them, from panels that the group loads along whichever axis is contiguous. */
#define TILE 64
#define SIDE 16
#define EACH 4
#define PANEL (sizeof(T) == 8 ? 8 : 16)
#define PITCH (TILE + 1)

FUNCTION void load_panel(IN_SHARED T *panel, GLOBAL const T *from, i64 across, i64 along,
                         i64 width, i64 depth, u32 id) {
    for (u32 at = id; at < TILE * PANEL; at += GROUP_SIZE) {
        u32 i = along == 1 ? at / PANEL : at % TILE, p = along == 1 ? at % PANEL : at / TILE;
        panel[p * PITCH + i] = i < width && p < depth ? from[i * across + p * along] : (T)0;
    }
}

PRODUCT_KERNEL {
    SHARED T a_panel[PANEL * PITCH];
    SHARED T b_panel[PANEL * PITCH];
    i64 layer = FIRST + GROUP_ID, left = take_digit(&layer, (N + TILE - 1) / TILE) * TILE;
    i64 top = take_digit(&layer, (M + TILE - 1) / TILE) * TILE;
    i64 matrix = take_digit(&layer, MATRICES);
    i64 a_at = A_START + top * A_ROW, b_at = B_START + left * B_COLUMN;
    LOCATE(a_at, matrix, A_WALK);
    LOCATE(b_at, matrix, B_WALK);
    u32 row = LOCAL_ID / SIDE, column = LOCAL_ID % SIDE;
    Sum sums[EACH * EACH];
    for (int i = 0; i < EACH * EACH; i++) sums[i] = 0;
    for (i64 p = layer * DEPTH, end = lesser(p + DEPTH, K); p < end; p += PANEL) {
        load_panel(a_panel, a + a_at + p * A_COLUMN, A_ROW, A_COLUMN, M - top, end - p, LOCAL_ID);
        load_panel(b_panel, b + b_at + p * B_ROW, B_COLUMN, B_ROW, N - left, end - p, LOCAL_ID);
        BARRIER();
        for (u32 at = 0; at < PANEL * PITCH; at += PITCH)
#pragma unroll
            for (int i = 0; i < EACH * EACH; i++)
                sums[i] = MULTIPLY_ADD(a_panel[at + row + i / EACH * SIDE],
                                       b_panel[at + column + i % EACH * SIDE], sums[i]);
        BARRIER();
    }
#pragma unroll
    for (int i = 0; i < EACH * EACH; i++) {
        i64 y = top + row + i / EACH * SIDE, x = left + column + i % EACH * SIDE;
        i64 to = OUT_START + ((layer * MATRICES + matrix) * M + y) * N + x;
        if (y < M && x < N) out[to] = (T)(ADDS ? out[to] + sums[i] : sums[i]);
    }
}
