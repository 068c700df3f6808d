/* product_widen.k: copies an operand of a product as T, densely, for the maker's library. */
KERNEL(OUT(T, out, 0) IN(A, a, 1), 2) {
    EACH_ITEM(item, P(0)) {
        i64 from = P(1);
        LOCATE(from, item, 2);
        out[item] = from_a(a[from]);
    }
}
