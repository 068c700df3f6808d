/* order_keys.k: the dense keys of an array of any layout. */
KERNEL(OUT(i64, keys, 0) IN(u8, elements, 1), 2) {
    EACH_ITEM(item, P(4)) {
        i64 from = P(5);
        LOCATE(from, item, 6);
        keys[item] = KEY_AT(elements, from);
    }
}
