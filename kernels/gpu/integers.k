/* integers.k: the routines for bool and the integers, which give what kernels/cpu gives. Nothing
 * overflows a signed type or traps. See device/gpu/source.h. */

FUNCTION u64 K(bits)(T a) { return (u64)a; }
FUNCTION T K(of_bits)(u64 bits) { return (T)bits; }

FUNCTION bool K(negative)(T a) { return a < 1 && a != 0; }
FUNCTION bool K(is_minus_one)(T a) { return K(negative)(a) && a == (T)-1; }
FUNCTION T K(highest)(void) { return (T)(~(u64)0 >> (64 - 8 * sizeof(T) + K(negative)((T)-1))); }
FUNCTION T K(lowest)(void) { return (T)~K(highest)(); }

FUNCTION T K(abs)(T a) { return K(negative)(a) ? (T)(0 - (W)a) : a; }
FUNCTION T K(sign)(T a) { return (T)((int)(a > 0) - (int)K(negative)(a)); }
FUNCTION T K(inverse)(T a) { return a == 1 || K(is_minus_one)(a) ? a : (T)0; }

FUNCTION u8 K(count)(T a) {
    W x = (W)K(abs)(a) & ~(W)0 >> 8 * (sizeof(W) - sizeof(T)), ones = ~(W)0;
    x -= x >> 1 & ones / 3;
    x = (x & ones / 5) + (x >> 2 & ones / 5);
    return (u8)((x + (x >> 4) & ones / 17) * (ones / 255) >> 8 * (sizeof(W) - 1));
}

FUNCTION T K(swap)(T a) {
    W swapped = 0;
    for (u32 i = 0; i < sizeof(T); i++) swapped = swapped << 8 | ((W)a >> 8 * i & 255);
    return (T)swapped;
}

FUNCTION T K(divisor)(T b) { return b == 0 || K(is_minus_one)(b) ? (T)1 : b; }
FUNCTION T K(fmod)(T a, T b) { return (T)(a % K(divisor)(b)); }

FUNCTION bool K(rounded_up)(T remainder, T b) {
    return remainder != 0 && K(negative)((T)(remainder ^ b));
}

FUNCTION T K(mod)(T a, T b) {
    T remainder = K(fmod)(a, b);
    return K(rounded_up)(remainder, b) ? (T)(remainder + b) : remainder;
}

FUNCTION T K(floordiv)(T a, T b) {
    T quotient = (T)(a / K(divisor)(b) - (T)K(rounded_up)(K(fmod)(a, b), b));
    return b == 0 ? (T)0 : K(is_minus_one)(b) ? (T)(0 - (W)a) : quotient;
}

FUNCTION T K(pow)(T a, T b) {
    if (K(negative)(b)) return b & 1 ? K(inverse)(a) : K(abs)(K(inverse)(a));
    W result = 1, base = (W)a;
    for (W rest = (W)b; rest; rest >>= 1, base *= base)
        if (rest & 1) result *= base;
    return (T)result;
}

FUNCTION bool K(shifts_out)(T b) { return (W)b >= 8 * sizeof(T); }
FUNCTION T K(shl)(T a, T b) { return K(shifts_out)(b) ? (T)0 : (T)((W)a << b); }

FUNCTION T K(shr)(T a, T b) {
    return K(shifts_out)(b) ? (T)-(int)K(negative)(a) : (T)(a >> b);
}

FUNCTION u64 philox_u64(u64 counter, u64 key) {
    u32 x0 = (u32)counter, x1 = (u32)(counter >> 32), x2 = 0, x3 = 0;
    u32 k0 = (u32)key, k1 = (u32)(key >> 32);
    for (int turn = 0; turn < 10; turn++) {
        u64 p0 = (u64)x0 * 0xD2511F53u, p1 = (u64)x2 * 0xCD9E8D57u;
        x0 = (u32)(p1 >> 32) ^ x1 ^ k0, x2 = (u32)(p0 >> 32) ^ x3 ^ k1;
        x1 = (u32)p1, x3 = (u32)p0;
        k0 += 0x9E3779B9u, k1 += 0xBB67AE85u;
    }
    return (u64)x1 << 32 | x0;
}

/* As a float, the highest may round up to the first value out of range. */
FUNCTION T K(from_f32)(f32 x) {
    return x != x ? (T)0 : x <= (f32)K(lowest)() ? K(lowest)()
                         : x >= (f32)K(highest)() ? K(highest)() : (T)x;
}

FUNCTION T K(from_f64)(f64 x) {
    return x != x ? (T)0 : x <= (f64)K(lowest)() ? K(lowest)()
                         : x >= (f64)K(highest)() ? K(highest)() : (T)x;
}

FUNCTION void K(sum_merge)(PRIVATE T *high, PRIVATE T *low, T other, T other_low) {
    *high = (T)((W)*high + (W)other);
}

FUNCTION void K(prod_merge)(PRIVATE T *high, PRIVATE T *low, T other, T other_low) {
    *high = (T)((W)*high * (W)other);
}
