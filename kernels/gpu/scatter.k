/* scatter.k: `order` has a batch of picks, sorted so that duplicates stand together in their first
 * order. One thread acts for each set of them. Given JOIN, an expression in a and b of type W, it
 * joins them all to an array of type T. Otherwise it stores the last, of any size. */
#ifdef JOIN
#define RIVAL -1
#else
#define RIVAL 1
typedef u8 T;
#endif

KERNEL(IN(u32, order, 0) IN(i64, all_offsets, 1) OUT(T, array, 2) IN(T, values, 3), 4) {
    i64 outers = P(1), picks = P(2), inners = P(3), first = P(4), count = P(5);
    GLOBAL const i64 *offsets = all_offsets + first;
    int outer_walk = 8, inner_walk = NEXT_WALK(outer_walk), value_walk = NEXT_WALK(inner_walk);
    EACH_ITEM(item, outers * count * inners) {
        i64 outer = item, inner = take_digit(&outer, inners), at = take_digit(&outer, count);
        i64 offset = offsets[order[at]], rival = at + RIVAL;
        if (rival >= 0 && rival < count && offsets[order[rival]] == offset) continue;
        i64 to = P(6) + offset, start = (outer * picks + first) * inners + inner;
        LOCATE(to, outer, outer_walk);
        LOCATE(to, inner, inner_walk);
#ifdef JOIN
        W a = array[to];
        for (; at < count && offsets[order[at]] == offset; at++) {
            i64 from = P(7);
            LOCATE(from, start + order[at] * inners, value_walk);
            W b = values[from];
            a = JOIN;
        }
        array[to] = (T)a;
#else
        i64 last = P(7);
        LOCATE(last, start + order[at] * inners, value_walk);
        move_element(array, to, values, last, P(0));
#endif
    }
}
