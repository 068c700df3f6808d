/* product_simd.k: for Metal alone, and f32. Each of the eight SIMD groups of 32 threads sums 32 by
 * 16 results of a tile, as 4 by 2 matrices of 8 by 8. Those are moved only whole, so they leave
 * through the panels' memory. */
#define DOWN 4
#define ACROSS 2
#define A_PITCH (PANEL + 4)
#define B_PITCH (TILE + 4)

PRODUCT_KERNEL {
    SHARED f32 tile[TILE * TILE];
    IN_SHARED f32 *a_panel = tile;
    IN_SHARED f32 *b_panel = tile + TILE * A_PITCH;
    FIND_TILE;
    u32 team = LOCAL_ID / 32, row = team / 4 * 8 * DOWN, column = team % 4 * 8 * ACROSS;
    simdgroup_float8x8 sums[DOWN * ACROSS], lefts[DOWN], rights[ACROSS];
#pragma unroll
    for (int i = 0; i < DOWN * ACROSS; i++)
        sums[i] = make_filled_simdgroup_matrix<float, 8, 8>(0.0f);
    EACH_PANEL(p) {
        LOAD_A(a_panel, A_PITCH, 1, p);
        LOAD_B(b_panel, 1, B_PITCH, p);
        BARRIER();
        for (u32 at = 0; at < PANEL; at += 8) {
#pragma unroll
            for (int i = 0; i < DOWN; i++)
                simdgroup_load(lefts[i], a_panel + (row + 8 * i) * A_PITCH + at, A_PITCH);
#pragma unroll
            for (int i = 0; i < ACROSS; i++)
                simdgroup_load(rights[i], b_panel + at * B_PITCH + column + 8 * i, B_PITCH);
#pragma unroll
            for (int i = 0; i < DOWN * ACROSS; i++)
                simdgroup_multiply_accumulate(sums[i], lefts[i / ACROSS], rights[i % ACROSS],
                                              sums[i]);
        }
        BARRIER();
    }
#pragma unroll
    for (int i = 0; i < DOWN * ACROSS; i++)
        simdgroup_store(sums[i], tile + (row + i / ACROSS * 8) * TILE + column + i % ACROSS * 8,
                        TILE);
    BARRIER();
    for (u32 at = LOCAL_ID; at < TILE * TILE; at += GROUP_SIZE)
        STORE_RESULT(at / TILE, at % TILE, tile[at]);
}
