/* scalar_float.inc: the K() functions of ops.def for one float type. */
INLINE T K(sign)(T a) { return a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a; }
INLINE bool K(isinf)(T a) { return M(fabs)(a) == (T)INFINITY; }
INLINE bool K(signbit)(T a) { return M(copysign)(1, a) < 0; }

/* libm's fmod takes a step for each bit of the quotient. A small quotient needs none: it is at
 * most one too large, and then the remainder that fma gives is exact and has the wrong sign. */
INLINE T K(fmod)(T a, T b) {
    T x = M(fabs)(a), y = M(fabs)(b), quotient = M(trunc)(x / y);
    if (!(HAS_FMA && quotient < 1 << 22 && y < (T)INFINITY)) return M(fmod)(a, b);
    T remainder = M(fma)(-quotient, y, x);
    return M(copysign)(remainder < 0 ? remainder + y : remainder, a);
}

INLINE T K(mod)(T a, T b) {
    T remainder = K(fmod)(a, b);
    if (remainder == 0) return M(copysign)(0, b);
    return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

/* Agrees with mod, as Python's does: 1 // 0.1 is 9, though 1 / 0.1 rounds to 10. */
INLINE T K(floordiv)(T a, T b) {
    if (b == 0) return a / b;
    T remainder = K(fmod)(a, b), quotient = (a - remainder) / b;
    if (remainder != 0 && (remainder < 0) != (b < 0)) quotient -= 1;
    if (quotient == 0) return M(copysign)(0, a / b);
    T whole = M(floor)(quotient);
    return quotient - whole > (T)0.5 ? whole + 1 : whole;
}

/* The graph turns these exponents into arithmetic when they are constants. An array of them has
 * to give the same bits. */
INLINE T K(cheap_pow_or)(T a, T b, T general) {
    T square = a * a, root = K(isinf)(a) ? M(fabs)(a) : M(sqrt)(a + 0);
    return b == 1        ? a
           : b == 2      ? square
           : b == 3      ? square * a
           : b == 4      ? square * square
           : b == -1     ? 1 / a
           : b == (T)0.5 ? root
                         : general;
}

INLINE T K(pow)(T a, T b) { return K(cheap_pow_or)(a, b, M(pow)(a, b)); }
