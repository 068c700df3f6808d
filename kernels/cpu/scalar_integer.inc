/* scalar_integer.inc: the K() functions of ops.def for one integer type. None traps. */
enum { K(BITS) = sizeof(T) * 8, K(SIGNED) = (T)-1 < 1 };

INLINE bool K(negative)(T a) { return K(SIGNED) && a < 1 && a != 0; }
INLINE bool K(is_minus_one)(T a) { return K(SIGNED) && a == (T)-1; }
INLINE T K(abs)(T a) { return K(negative)(a) ? (T)-a : a; }
INLINE T K(sign)(T a) { return (T)((a > 0) - K(negative)(a)); }
INLINE T K(inverse)(T a) { return a == 1 || K(is_minus_one)(a) ? a : 0; }

INLINE int K(count)(T a) {
    return __builtin_popcountll((uint64_t)K(abs)(a) & UINT64_MAX >> (64 - K(BITS)));
}

INLINE T K(swap)(T a) {
    return sizeof a == 8   ? (T)__builtin_bswap64((uint64_t)a)
           : sizeof a == 4 ? (T)__builtin_bswap32((uint32_t)a)
           : sizeof a == 2 ? (T)__builtin_bswap16((uint16_t)a)
                           : a;
}

INLINE T K(fmod)(T a, T b) { return b == 0 || K(is_minus_one)(b) ? 0 : (T)(a % b); }

/* Whether C's division, which truncates, rounded up. */
INLINE bool K(rounded_up)(T remainder, T b) {
    return (remainder != 0) & K(negative)(remainder ^ b);
}

/* A quotient of 32-bit integers never rounds to the next whole double, and doubles vectorise. */
INLINE double K(floor_ratio)(T a, T b) { return b == 0 ? 0 : floor((double)a / (double)b); }

INLINE T K(mod)(T a, T b) {
    if (sizeof(T) <= 4) return b == 0 ? 0 : (T)((double)a - K(floor_ratio)(a, b) * (double)b);
    T remainder = K(fmod)(a, b);
    return K(rounded_up)(remainder, b) ? (T)(remainder + b) : remainder;
}

INLINE T K(floordiv)(T a, T b) {
    if (K(is_minus_one)(b)) return (T)-a;
    if (sizeof(T) <= 4) return (T)K(floor_ratio)(a, b);
    return b == 0 ? 0 : (T)(a / b - K(rounded_up)((T)(a % b), b));
}

INLINE T K(pow)(T a, T b) {
    if (K(negative)(b)) return b & 1 ? K(inverse)(a) : K(abs)(K(inverse)(a));
    uint64_t result = 1, base = (uint64_t)a;
    for (; b; b >>= 1, base *= base)
        if (b & 1) result *= base;
    return (T)result;
}

INLINE bool K(shifts_out)(T b) { return K(negative)(b) || b >= (T)K(BITS); }

INLINE T K(shl)(T a, T b) { return K(shifts_out)(b) ? 0 : (T)((uint64_t)a << (b & (K(BITS) - 1))); }

INLINE T K(shr)(T a, T b) {
    return K(shifts_out)(b) ? (T)-K(negative)(a) : (T)(a >> (b & (K(BITS) - 1)));
}
