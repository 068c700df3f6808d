/* offsets.k: adds what one array of indices says to the offset of each pick. An index that is out
 * of range counts as 0, and sets `fault`: the one race here, between stores of the same value. */
KERNEL(OUT(i64, offsets, 0) OUT(u32, fault, 1) IN(i64, indices, 2), 3) {
    i64 picks = P(0), length = P(1), stride = P(2), is_first = P(3);
    EACH_ITEM(pick, picks) {
        i64 from = P(4);
        LOCATE(from, pick, 5);
        i64 index = indices[from];
        if (index < 0) index += length;
        if (index < 0 || index >= length) {
            index = 0;
            *fault = 1;
        }
        offsets[pick] = (is_first ? 0 : offsets[pick]) + index * stride;
    }
}
