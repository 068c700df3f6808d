/* primitive.k: stands before each kernel that is not generated. Their indices are always 64 bits
 * wide, since only division pays much for that. */
FUNCTION i64 quotient(i64 a, i64 b) { return (a | b) >> 32 ? a / b : (i64)((u32)a / (u32)b); }

/* Takes the lowest digit off a number in a mixed radix. */
FUNCTION i64 take_digit(PRIVATE i64 *number, i64 radix) {
    i64 whole = *number;
    *number = quotient(whole, radix);
    return whole - *number * radix;
}

/* A walk is the words of a layout: see dispatch_walk. This adds to `place` the distance from the
 * first element of the walk at word `at` to the one with this row-major index. */
#define LOCATE(place, index, at)                                              \
    do {                                                                      \
        i64 rest_ = index;                                                    \
        for (int w_ = (at) + 2 * (int)P(at) - 1; w_ > (at) + 1; w_ -= 2)      \
            place += take_digit(&rest_, P(w_)) * P(w_ + 1);                   \
        place += rest_ * P((at) + 2);                                         \
    } while (0)
#define NEXT_WALK(at) ((at) + 1 + 2 * (int)P(at))

#define EACH_ITEM(item, count) for (i64 item = THREAD_ID; item < (count); item += THREAD_COUNT)

FUNCTION i64 lesser(i64 a, i64 b) { return a < b ? a : b; }

FUNCTION void move_element(GLOBAL u8 *to, i64 i, GLOBAL const u8 *from, i64 j, i64 size) {
    if (size == 4) ((GLOBAL u32 *)to)[i] = ((GLOBAL const u32 *)from)[j];
    else if (size == 8) ((GLOBAL u64 *)to)[i] = ((GLOBAL const u64 *)from)[j];
    else if (size == 2) ((GLOBAL u16 *)to)[i] = ((GLOBAL const u16 *)from)[j];
    else to[i] = from[j];
}
