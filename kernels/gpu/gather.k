/* gather.k: out[outer, pick, inner] = array[outer walk + offsets[pick] + inner walk]. */
KERNEL(OUT(u8, out, 0) IN(i64, offsets, 1) IN(u8, array, 2), 3) {
    i64 size = P(0), outers = P(1), picks = P(2), inners = P(3);
    int outer_walk = 5, inner_walk = NEXT_WALK(outer_walk);
    EACH_ITEM(item, outers * picks * inners) {
        i64 outer = item, inner = take_digit(&outer, inners);
        i64 from = P(4) + offsets[take_digit(&outer, picks)];
        LOCATE(from, outer, outer_walk);
        LOCATE(from, inner, inner_walk);
        move_element(out, item, array, from, size);
    }
}
