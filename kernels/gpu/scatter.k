/* scatter.k: `order` has a batch of picks, sorted so that duplicates stand together in their first
 * order. One thread acts for each set of them: it stores the last value, or adds them all. */
#define ADD_ALL(T)                                                    \
    do {                                                              \
        T sum = ((GLOBAL T *)array)[to];                              \
        for (; at < count && offsets[order[at]] == offset; at++) {    \
            i64 from = P(8);                                          \
            LOCATE(from, start + order[at] * inners, value_walk);     \
            sum += ((GLOBAL const T *)values)[from];                  \
        }                                                             \
        ((GLOBAL T *)array)[to] = sum;                                \
    } while (0)

KERNEL(IN(u32, order, 0) IN(i64, all_offsets, 1) OUT(u8, array, 2) IN(u8, values, 3), 4) {
    i64 size = P(0), outers = P(1), picks = P(2), inners = P(3);
    i64 first = P(4), count = P(5), adds = P(6);
    GLOBAL const i64 *offsets = all_offsets + first;
    int outer_walk = 9, inner_walk = NEXT_WALK(outer_walk), value_walk = NEXT_WALK(inner_walk);
    EACH_ITEM(item, outers * count * inners) {
        i64 outer = item, inner = take_digit(&outer, inners), at = take_digit(&outer, count);
        i64 offset = offsets[order[at]], rival = adds ? at - 1 : at + 1;
        if (rival >= 0 && rival < count && offsets[order[rival]] == offset) continue;
        i64 to = P(7) + offset, start = (outer * picks + first) * inners + inner;
        LOCATE(to, outer, outer_walk);
        LOCATE(to, inner, inner_walk);
        if (!adds) {
            i64 last = P(8);
            LOCATE(last, start + order[at] * inners, value_walk);
            move_element(array, to, values, last, size);
        } else if (size == 4) {
            ADD_ALL(f32);
        } else {
#ifdef HAS_F64
            ADD_ALL(f64);
#endif
        }
    }
}
