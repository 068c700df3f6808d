/* merge.k: one pass of a stable sort of each line of keys. Each `ways` sorted runs of `width`
 * become one, as every key counts, by bisection, those of the other runs that go before it. Only
 * the first `wanted` of a run matter; the rest is never read or written. */
KERNEL(OUT(i64, merged_keys, 0) OUT(u32, merged_places, 1)
       IN(i64, all_keys, 2) IN(u32, places, 3), 4) {
    u32 n = (u32)P(2), width = (u32)P(3), ways = (u32)P(4), wanted = (u32)P(5);
    u32 kept = (u32)lesser(width, wanted), runs = (n - 1) / width + 1;
    EACH_ITEM(item, P(1) * runs * kept) {
        i64 line = item;
        u32 rank = (u32)take_digit(&line, kept), own_run = (u32)take_digit(&line, runs);
        u32 own = own_run * width + rank, first_run = own_run / ways * ways;
        if (own >= n) continue;
        GLOBAL const i64 *keys = all_keys + P(0) + line * n;
        i64 key = keys[own];
        u32 end_run = (u32)lesser(first_run + ways, runs);
        for (u32 other = first_run; other < end_run && rank < wanted; other++) {
            if (other == own_run) continue;
            u32 start = other * width, low = 0, high = (u32)lesser(kept, n - start);
            while (low < high) {
                u32 middle = (low + high) / 2;
                i64 rival = keys[start + middle];
                if (rival < key || (rival == key && other < own_run)) low = middle + 1;
                else high = middle;
            }
            rank += low;
        }
        if (rank >= wanted) continue;
        i64 to = line * n + first_run * width + rank;
        merged_keys[to] = key;
        merged_places[to] = width > 1 ? places[line * n + own] : own;
    }
}
