/* search.k: a thread bisects a sorted line for one query. */
KERNEL(OUT(i64, counts, 0) IN(u8, tables, 1) IN(u8, queries, 2), 3) {
    int table_walk = 11, query_walk = NEXT_WALK(table_walk);
    EACH_ITEM(item, P(4)) {
        i64 low = 0, high = P(6), table = P(9), query = P(10);
        LOCATE(table, quotient(item, P(5)), table_walk);
        LOCATE(query, item, query_walk);
        i64 key = KEY_AT(queries, query);
        while (low < high) {
            i64 middle = (low + high) / 2, other = KEY_AT(tables, table + middle);
            if (other < key || (P(7) && other == key)) low = middle + 1;
            else high = middle;
        }
        counts[P(8) + item] = low;
    }
}
