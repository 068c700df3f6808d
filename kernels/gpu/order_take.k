/* order_take.k: a routine's result, from the order of its lines. The forms are gpu/order.c's. */
#define PLACES 1
#define BITS_AND_PLACES 2
#define AT_RANKS 3
#define AT_RANKS_OR_NAN 4

KERNEL(OUT(u8, out, 0) IN(u32, order, 1) IN(u8, elements, 2) IN(i64, ranks, 3), 4) {
    i64 n = P(5), count = P(6), form = P(7), first = P(8);
    int element_walk = 11, rank_walk = NEXT_WALK(element_walk);
    GLOBAL i64 *wholes = (GLOBAL i64 *)out + first;
    EACH_ITEM(item, P(4) * count) {
        i64 line = item, rank = take_digit(&line, count), start = line * n;
        if (form >= AT_RANKS) {
            i64 at = P(10), last = P(9);
            LOCATE(at, item, rank_walk);
            LOCATE(last, start + order[start + n - 1], element_walk);
            bool spreads = form == AT_RANKS_OR_NAN && KEY_AT(elements, last) == NAN_KEY;
            rank = spreads ? n - 1 : ranks[at];
        }
        i64 place = order[start + rank], from = P(9);
        LOCATE(from, start + place, element_walk);
        if (form == PLACES) {
            wholes[item] = place;
        } else if (form == BITS_AND_PLACES) {
            wholes[item + line * count] = bits_at(elements, from, ELEMENT_SIZE);
            wholes[item + line * count + count] = place;
        } else {
            move_element(out, first + item, elements, from, ELEMENT_SIZE);
        }
    }
}
