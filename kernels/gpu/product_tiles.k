/* product_tiles.k: each thread sums 4 by 4 results of a tile. */
#define SIDE 16
#define EACH 4
#define PITCH (TILE + 1)

PRODUCT_KERNEL {
    SHARED T a_panel[PANEL * PITCH];
    SHARED T b_panel[PANEL * PITCH];
    FIND_TILE;
    u32 row = LOCAL_ID / SIDE, column = LOCAL_ID % SIDE;
    Sum sums[EACH * EACH];
    for (int i = 0; i < EACH * EACH; i++) sums[i] = 0;
    EACH_PANEL(p) {
        LOAD_A(a_panel, 1, PITCH, p);
        LOAD_B(b_panel, 1, PITCH, p);
        BARRIER();
        for (u32 at = 0; at < PANEL * PITCH; at += PITCH)
#pragma unroll
            for (int i = 0; i < EACH * EACH; i++)
                sums[i] = MULTIPLY_ADD(a_panel[at + row + i / EACH * SIDE],
                                       b_panel[at + column + i % EACH * SIDE], sums[i]);
        BARRIER();
    }
#pragma unroll
    for (int i = 0; i < EACH * EACH; i++)
        STORE_RESULT(row + i / EACH * SIDE, column + i % EACH * SIDE, sums[i]);
}
