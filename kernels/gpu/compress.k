/* compress.k: a thread has one chunk of the mask. It first counts what that keeps; once the counts
 * have been summed, it lists the offsets of those items. A mask that lies in a mapped file can
 * change at any time, so the list is cut or padded to the length that was expected. */
KERNEL(OUT(i64, offsets, 0) OUT(i64, counts, 1) IN(u8, mask, 2), 3) {
    i64 lists = P(0), length = P(1), chunk = P(2), chunks = P(3), expected = P(4);
    EACH_ITEM(item, chunks) {
        i64 at = lists && item ? counts[item - 1] : 0;
        i64 stop = lists && item + 1 < chunks ? lesser(counts[item], expected) : expected;
        for (i64 i = item * chunk, end = lesser(i + chunk, length); i < end; i++) {
            if (!mask[P(5) + i]) continue;
            if (lists && at < stop) {
                i64 offset = 0;
                LOCATE(offset, i, 6);
                offsets[at] = offset;
            }
            at++;
        }
        if (!lists) counts[item] = at;
        else for (; at < stop; at++) offsets[at] = 0;
    }
}
