/* convolution.k: a convolution of T as a product, whose second operand is gathered as it is loaded.
 *
 *     out[filter, column] = the sum over inner of a[filter, inner] * x[column, inner]
 *
 * The columns are the places and the inner axis is the taps of every channel, or for the gradient
 * of the weights the other way round. Either is a number with five digits. A group makes one layer
 * of a tile of 64 by 64 results, and each of its threads 4 by 4 of them. */
#define TILE 64
#define PANEL (sizeof(T) == 8 ? 8 : 16)
#define SIDE 16
#define EACH 4
#define PITCH (TILE + 1)

#define FIRST P(0)
#define ITEMS P(1)
#define GROUPS P(2)
#define FILTERS P(3)
#define COLUMNS P(4)
#define INNER P(5)
#define DEPTH P(6)
#define LAYER_STEP P(7)
#define HAS_BIAS P(8)
#define X_LIES_ALONG_INNER P(9)
/* Each array has a start, and steps for the group and the filter. */
#define OUT_WORDS 10
#define A_WORDS 13
#define X_WORDS 16
#define BIAS_WORDS 19
/* Each of the four axes has the size of x, and the padding before it. */
#define BOUNDS 22
/* Each digit, the lowest first, has its radix, its move along its axis, and its steps in x and in
 * `out` or `a`. The last is the channel. */
#define AXES 4
#define COLUMN_DIGITS 30
#define INNER_DIGITS 50
#define WALKS 70

/* A spot is where a column or an inner index is on each axis, then in x, then in `out` or `a`. */
#define SPOT (AXES + 2)
#define FIND_SPOT(spot, index, digits)                            \
    do {                                                          \
        i64 number = index, in_x = 0, in_other = 0;               \
        for (int d = 0; d <= AXES; d++) {                         \
            i64 digit = take_digit(&number, P((digits) + 4 * d)); \
            (spot)[d] = digit * P((digits) + 4 * d + 1);          \
            in_x += digit * P((digits) + 4 * d + 2);              \
            in_other += digit * P((digits) + 4 * d + 3);          \
        }                                                         \
        (spot)[AXES] = in_x, (spot)[AXES + 1] = in_other;         \
    } while (0)

KERNEL(OUT(T, out, 0) IN(T, a, 1) IN(T, x, 2) IN(T, bias, 3), 4) {
    SHARED T a_panel[PANEL * PITCH];
    SHARED T x_panel[PANEL * PITCH];
    SHARED i64 columns[TILE * SPOT];
    SHARED i64 inners[PANEL * SPOT];
    i64 layer = FIRST + GROUP_ID, top = take_digit(&layer, (FILTERS + TILE - 1) / TILE) * TILE;
    i64 left = take_digit(&layer, (COLUMNS + TILE - 1) / TILE) * TILE;
    i64 group = take_digit(&layer, GROUPS), item = take_digit(&layer, ITEMS);
    i64 starts[4];
    for (int i = 0, walk = WALKS; i < 4; i++, walk = NEXT_WALK(walk)) {
        int words = OUT_WORDS + 3 * i;
        starts[i] = P(words) + group * P(words + 1) + top * P(words + 2);
        LOCATE(starts[i], item, walk);
    }
    if (LOCAL_ID < TILE) {
        IN_SHARED i64 *spot = columns + LOCAL_ID * SPOT;
        FIND_SPOT(spot, left + LOCAL_ID, COLUMN_DIGITS);
        for (int d = 0; d < AXES; d++) spot[d] -= P(BOUNDS + 2 * d + 1);
    }

    u32 row = LOCAL_ID / SIDE, column = LOCAL_ID % SIDE;
    T sums[EACH * EACH];
    for (int i = 0; i < EACH * EACH; i++) sums[i] = 0;
    for (i64 p = layer * DEPTH, end = lesser(p + DEPTH, INNER); p < end; p += PANEL) {
        if (LOCAL_ID < PANEL) FIND_SPOT(inners + LOCAL_ID * SPOT, p + LOCAL_ID, INNER_DIGITS);
        BARRIER();
        for (u32 at = LOCAL_ID; at < TILE * PANEL; at += GROUP_SIZE) {
            u32 i = at / PANEL, k = at % PANEL;
            bool is_inside = top + i < FILTERS && p + k < end;
            a_panel[k * PITCH + i] =
                is_inside ? a[starts[1] + i * P(A_WORDS + 2) + inners[k * SPOT + AXES + 1]] : (T)0;
            if (!X_LIES_ALONG_INNER) i = at % TILE, k = at / TILE;
            IN_SHARED const i64 *across = columns + i * SPOT;
            IN_SHARED const i64 *along = inners + k * SPOT;
            is_inside = left + i < COLUMNS && p + k < end;
            for (int d = 0; d < AXES; d++)
                is_inside = is_inside && (u64)(across[d] + along[d]) < (u64)P(BOUNDS + 2 * d);
            x_panel[k * PITCH + i] = is_inside ? x[starts[2] + across[AXES] + along[AXES]] : (T)0;
        }
        BARRIER();
        for (u32 at = 0; at < PANEL * PITCH; at += PITCH)
#pragma unroll
            for (int i = 0; i < EACH * EACH; i++)
                sums[i] = fma(a_panel[at + row + i / EACH * SIDE],
                              x_panel[at + column + i % EACH * SIDE], sums[i]);
    }
    BARRIER();
#pragma unroll
    for (int i = 0; i < EACH * EACH; i++) {
        u32 f = row + i / EACH * SIDE, j = column + i % EACH * SIDE;
        i64 to = starts[0] + layer * LAYER_STEP + f * P(OUT_WORDS + 2) +
                 columns[j * SPOT + AXES + 1];
        if (top + f < FILTERS && left + j < COLUMNS)
            out[to] = HAS_BIAS ? sums[i] + bias[starts[3] + f] : sums[i];
    }
}
