/* merge.k: one pass of a stable sort of picks by their offsets. Each `ways` sorted runs of `width`
 * become one, as every pick counts, by bisection, those of the other runs that go before it. */
KERNEL(OUT(u32, merged, 0) IN(u32, runs, 1) IN(i64, all_offsets, 2), 3) {
    GLOBAL const i64 *offsets = all_offsets + P(0);
    u32 picks = (u32)P(1), width = (u32)P(2), span = width * (u32)P(3);
    EACH_ITEM(item, picks) {
        u32 own = (u32)item, pick = width > 1 ? runs[own] : own;
        u32 first = own / span * span, end = (u32)lesser(first + span, picks), place = first;
        i64 offset = offsets[pick];
        for (u32 start = first; start < end; start += width) {
            u32 low = start, high = (u32)lesser(start + width, end);
            if (start <= own && own < high) low = high = own;
            while (low < high) {
                u32 middle = (low + high) / 2;
                i64 other = offsets[width > 1 ? runs[middle] : middle];
                if (other < offset || (other == offset && middle < own)) low = middle + 1;
                else high = middle;
            }
            place += low - start;
        }
        merged[place] = pick;
    }
}
