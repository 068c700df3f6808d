/* numbers.k: the routines that serve integers and floats alike. See device/gpu/source.h. */

FUNCTION T K(sum_start)(void) { return 0; }
FUNCTION T K(prod_start)(void) { return 1; }
FUNCTION T K(min_start)(void) { return K(highest)(); }
FUNCTION T K(max_start)(void) { return K(lowest)(); }
FUNCTION T K(argmin_start)(void) { return K(highest)(); }
FUNCTION T K(argmax_start)(void) { return K(lowest)(); }

/* NaN beats every number. Folds choose without branches. */
FUNCTION bool K(is_lower)(T a, T b) { return (a < b) | ((a != a) & (b == b)); }
FUNCTION bool K(is_higher)(T a, T b) { return (a > b) | ((a != a) & (b == b)); }

FUNCTION void K(min_merge)(PRIVATE T *high, PRIVATE T *low, T other, T other_low) {
    *high = ((other < *high) | (other != other)) ? other : *high;
}

FUNCTION void K(max_merge)(PRIVATE T *high, PRIVATE T *low, T other, T other_low) {
    *high = ((other > *high) | (other != other)) ? other : *high;
}

FUNCTION void K(argmin_merge)(PRIVATE T *best, PRIVATE i64 *place, T other, i64 at) {
    bool wins = K(is_lower)(other, *best) | ((at < *place) & !K(is_lower)(*best, other));
    *best = wins ? other : *best, *place = wins ? at : *place;
}

FUNCTION void K(argmax_merge)(PRIVATE T *best, PRIVATE i64 *place, T other, i64 at) {
    bool wins = K(is_higher)(other, *best) | ((at < *place) & !K(is_higher)(*best, other));
    *best = wins ? other : *best, *place = wins ? at : *place;
}

FUNCTION T K(sum_result)(T high, T low) { return low == low ? high + low : high; }
FUNCTION T K(prod_result)(T high, T low) { return high; }
FUNCTION T K(min_result)(T high, T low) { return high; }
FUNCTION T K(max_result)(T high, T low) { return high; }
FUNCTION i64 K(argmin_result)(T best, i64 place) { return place; }
FUNCTION i64 K(argmax_result)(T best, i64 place) { return place; }

/* `magic` is from gpu_divisor, and the dividend is below 2^31. */
FUNCTION u32 quotient_u32(u32 a, u32 b, i64 magic) {
    return ((u32)((u64)a * (u32)magic >> 32) + a) >> (u32)(magic >> 32);
}

FUNCTION u64 quotient_u64(u64 a, u64 b, i64 magic) { return a / b; }

FUNCTION u8 K(unpack)(GLOBAL const u8 *bytes, T at, u32 bits) {
    return (u8)(bytes[at / (8 / bits)] >> (u32)(at % (8 / bits)) * bits & ((1u << bits) - 1));
}
