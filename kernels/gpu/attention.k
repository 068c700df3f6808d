/* attention.k: attention and its gradients, in T; tensor/attention.h gives the meaning.
 * A group owns SIDE rows and up to COLUMNS columns of what it makes, and goes through the tiles of
 * scores that those rows meet. Its rows are queries, or for two of the gradients keys. So no two
 * groups add to one element. Of a tile, a thread has one row and every LANES-th column. */
#define SIDE 32
#define LANES (GROUP_SIZE / SIDE)
#define EACH (SIDE / LANES)
#define COLUMNS 128
#define PANEL (64 / (int)sizeof(T))

enum { RESULT, OF_QUERIES, OF_KEYS, OF_VALUES };
enum { QUERIES, KEYS, VALUES, MASK, SEEDS, COTANGENT, PEAKS, OVERLAPS, INPUTS };
enum { UNMASKED, BOOL_MASK, ADDED_MASK };

#define MAKES P(0)
#define FIRST_GROUP P(1)
#define QUERY_COUNT P(2)
#define KEY_COUNT P(3)
#define KEY_SIZE P(4)
#define VALUE_SIZE P(5)
#define MASKING P(6)
#define LEAD P(7)
#define LEAST_KEPT P(8)
#define SCALE OF_BITS(P(9))
#define GAIN OF_BITS(P(10))
#define OUT_START P(11)
#define OUT_ITEM P(12)
#define OUT_ROW P(13)
#define START(input) P(14 + 3 * (input))
#define PLACE(input, i, j) (starts[input] + (i) * P(15 + 3 * (input)) + (j) * P(16 + 3 * (input)))
#define ARRAY(input) \
    ((input) == QUERIES ? queries : (input) == KEYS ? keys : (input) == VALUES ? values : cotangent)
#define WALKS (14 + 3 * INPUTS)

FUNCTION u32 dropout_draw(u32 seed, u32 j) {
    u32 x = seed + j * 0x9e3779b9u;
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

KERNEL(OUT(T, out, 0) IN(T, queries, 1) IN(T, keys, 2) IN(T, values, 3) IN(u8, mask, 4)
       IN(u32, seeds, 5) IN(T, cotangent, 6) IN(T, peaks, 7) IN(T, overlaps, 8), 9) {
    SHARED T panels[2 * SIDE * (PANEL + 1)];
    SHARED T tile[SIDE * (SIDE + 1)];
    const T infinity = (T)F32_OF_BITS(0x7f800000u);
    u32 row = LOCAL_ID / LANES, lane = LOCAL_ID % LANES;
    int owns_keys = MAKES >= OF_KEYS, is_of_scores = MAKES == OF_QUERIES || MAKES == OF_KEYS;
    i64 rows = owns_keys ? KEY_COUNT : QUERY_COUNT, width = is_of_scores ? KEY_SIZE : VALUE_SIZE;
    i64 item = FIRST_GROUP + GROUP_ID;
    i64 left = take_digit(&item, (width + COLUMNS - 1) / COLUMNS) * COLUMNS;
    i64 top = take_digit(&item, (rows + SIDE - 1) / SIDE) * SIDE;
    i64 starts[INPUTS];
    for (int input = 0, walk = WALKS; input < INPUTS; input++, walk = NEXT_WALK(walk)) {
        starts[input] = START(input);
        LOCATE(starts[input], item, walk);
    }
    int summed = MAKES == RESULT ? VALUES
                 : MAKES == OF_QUERIES ? KEYS
                 : MAKES == OF_KEYS ? QUERIES : COTANGENT;
    i64 key_room = (KEY_SIZE + PANEL - 1) / PANEL * PANEL;
    T sums[COLUMNS / LANES], peak = -infinity, total = 0;
    for (int i = 0; i < COLUMNS / LANES; i++) sums[i] = 0;

    /* Tiles that a causal mask hides are skipped. */
    i64 other = owns_keys && top >= LEAD ? top - LEAD + 1 : 0;
    i64 end = owns_keys ? QUERY_COUNT : lesser(KEY_COUNT, top + SIDE - 1 + LEAD);
    for (; other < end; other += SIDE) {
        i64 first_query = owns_keys ? other : top, first_key = owns_keys ? top : other;
        T scores[EACH], changes[EACH], gains[EACH];
        for (int n = 0; n < EACH; n++) scores[n] = changes[n] = 0;

        /* The panels of queries and keys, then those of cotangents and values. */
        for (i64 done = 0; done < key_room + is_of_scores * VALUE_SIZE; done += PANEL) {
            int is_late = done >= key_room;
            for (u32 at = LOCAL_ID; at < 2 * SIDE * PANEL; at += GROUP_SIZE) {
                int is_key = (at < SIDE * PANEL) == owns_keys;
                int input = is_key ? KEYS + is_late : is_late ? COTANGENT : QUERIES;
                i64 i = (is_key ? first_key : first_query) + at / PANEL % SIDE;
                i64 column = done - is_late * key_room + at % PANEL;
                int is_inside = i < (is_key ? KEY_COUNT : QUERY_COUNT) &&
                                column < (is_late ? VALUE_SIZE : KEY_SIZE);
                panels[at + at / PANEL] = is_inside ? ARRAY(input)[PLACE(input, i, column)] : 0;
            }
            BARRIER();
            for (int n = 0; n < EACH; n++) {
                T dot = 0;
                for (int at = 0; at < PANEL; at++)
                    dot = fma(panels[row * (PANEL + 1) + at],
                              panels[(SIDE + lane + n * LANES) * (PANEL + 1) + at], dot);
                scores[n] += is_late ? 0 : dot;
                changes[n] += is_late ? dot : 0;
            }
            BARRIER();
        }
        for (int n = 0; n < EACH; n++) {
            i64 i = first_query + (owns_keys ? lane + n * LANES : row);
            i64 j = first_key + (owns_keys ? row : lane + n * LANES);
            T x = -infinity;
            gains[n] = 0;
            if (i < QUERY_COUNT && j < KEY_COUNT && j < i + LEAD) {
                x = scores[n] * SCALE;
                if (MASKING == ADDED_MASK) x += ((GLOBAL const T *)mask)[PLACE(MASK, i, j)];
                if (MASKING == BOOL_MASK && !mask[PLACE(MASK, i, j)]) x -= infinity;
                if (dropout_draw(seeds[PLACE(SEEDS, i, 0)], (u32)j) >= LEAST_KEPT) gains[n] = GAIN;
                if (MAKES != RESULT) x = MATH(exp)(x - peaks[PLACE(PEAKS, i, 0)]);
                if (is_of_scores)
                    x *= SCALE * (changes[n] * gains[n] - overlaps[PLACE(OVERLAPS, i, 0)]);
                if (MAKES == OF_VALUES) x *= gains[n];
            } else if (MAKES != RESULT) {
                x = 0;
            }
            tile[row * (SIDE + 1) + lane + n * LANES] = scores[n] = x;
        }
        BARRIER();

        /* The online softmax. Each thread keeps the total of its own columns. */
        if (MAKES == RESULT) {
            T old = peak;
            for (int j = 0; j < SIDE; j++) peak = fmax(peak, tile[row * (SIDE + 1) + j]);
            T shift = peak == -infinity ? 0 : peak, fade = MATH(exp)(old - shift);
            for (int i = 0; i < COLUMNS / LANES; i++) sums[i] *= fade;
            total *= fade;
            for (int n = 0; n < EACH; n++) {
                T weight = MATH(exp)(scores[n] - shift);
                total += weight;
                scores[n] = weight * gains[n];
            }
        }
        BARRIER();
        for (int n = 0; n < EACH; n++) tile[row * (SIDE + 1) + lane + n * LANES] = scores[n];
        BARRIER();
        for (int j = 0; j < lesser(SIDE, end - other); j++) {
            GLOBAL const T *term = ARRAY(summed) + PLACE(summed, other + j, 0) + left + lane;
#pragma unroll
            for (int i = 0; i < COLUMNS / LANES; i++)
                if (left + lane + i * LANES < width)
                    sums[i] = fma(tile[row * (SIDE + 1) + j], term[i * LANES], sums[i]);
        }
        BARRIER();
    }

    tile[LOCAL_ID] = total;
    BARRIER();
    total = MAKES != RESULT;
    for (int i = 0; i < LANES; i++) total += tile[row * LANES + i];
    if (top + row >= rows) return;
    GLOBAL T *to = out + OUT_START + item * OUT_ITEM + (top + row) * OUT_ROW;
    for (int i = 0; i < COLUMNS / LANES; i++)
        if (left + lane + i * LANES < width)
            to[left + lane + i * LANES] = total == 0 ? 0 : sums[i] / total;
    if (OUT_ROW == width || left + lane != 0) return;
    to[width] = total == 0 ? infinity : peak;
    to[width + 1] = total == 0 ? 1 : total;
}
