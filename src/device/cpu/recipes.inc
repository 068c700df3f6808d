/* recipes.inc: exp, tanh, log and log1p without branches or calls, at two to three times SLEEF's
 * speed. They are written in primitives that the includer defines on its own Value, so that the
 * loops, which compute them, and native code, which emits them, give the same bits.
 *
 * RECIPE(f, x) opens a definition and USE(f, x) applies one. BY_TYPE picks the number for f32 or
 * f64. A comparison gives a mask of all ones or none, and the *_BITS primitives see floats as
 * integers. AT_MOST and AT_LEAST let NaN through. MADD rounds once, if FUSED. */

// clang-format off
#define FRACTION ((int)BY_TYPE(23, 52))
/* log(2) in two parts. The first has so few bits that its multiples are exact. */
#define LN2_HIGH BY_TYPE(0x1.62ep-1, 0x1.62e42fefap-1)
#define LN2_LOW BY_TYPE(3.194618495e-5, 1.64659495828970813e-12)
/* Adding this rounds a small number to an integer, and leaves that in the low bits. */
#define ROUNDER BY_TYPE(0x1.8p23, 0x1.8p52)
#define TERM(sum, x, coefficient) sum = MADD(sum, x, NUMBER(coefficient))

/* g p(g r), where p is a Chebyshev fit of (exp(r) - 1 - r) / r^2 for |r| <= log(2) / 2. */
#define EXP_SERIES(sum, r, g)                                                                     \
    Value sum = NUMBER(BY_TYPE(0.00139269266 * POWER(g, 5), 2.0915442297780115e-9 * POWER(g, 11))); \
    if (BY_TYPE(0, 1)) {                                                                          \
        TERM(sum, r, 2.5106274733573295e-8 * POWER(g, 10));                                       \
        TERM(sum, r, 2.75572718102198e-7 * POWER(g, 9));                                          \
        TERM(sum, r, 2.755725283351691e-6 * POWER(g, 8));                                         \
        TERM(sum, r, 2.4801587327007187e-5 * POWER(g, 7));                                        \
        TERM(sum, r, 0.00019841269876864355 * POWER(g, 6));                                       \
        TERM(sum, r, 0.0013888888888883327 * POWER(g, 5));                                        \
    }                                                                                             \
    TERM(sum, r, BY_TYPE(0.00836377387, 0.0083333333333255447) * POWER(g, 4));                    \
    TERM(sum, r, BY_TYPE(0.0416665501, 0.04166666666666667) * POWER(g, 3));                       \
    TERM(sum, r, BY_TYPE(0.166665734, 0.16666666666666671) * POWER(g, 2));                        \
    TERM(sum, r, 0.5 * (g))
#define POWER(g, n) ((g) == 2 ? 1 << (n) : 1)
// clang-format on

/* With x = n log(2) + r, this is 2^n exp(r). */
RECIPE(exp, x) {
    Value vanishes = LESS(x, NUMBER(BY_TYPE(-104, -746)));
    x = AT_MOST(x, BY_TYPE(89, 710));
    Value rounded = MADD(x, NUMBER(M_LOG2E), NUMBER(ROUNDER));
    Value n = SUBTRACT(rounded, NUMBER(ROUNDER));
    Value r = MADD(n, NUMBER(-LN2_LOW), MADD(n, NUMBER(-LN2_HIGH), x));
    EXP_SERIES(y, r, 1);
    TERM(y, r, 1);
    TERM(y, r, 1);
    /* 2^n is applied in halves, since at the ends of the range it is not itself a normal number. */
    Value half = SHIFT_LEFT(SHIFT_RIGHT(rounded, 1), FRACTION);
    Value rest = SUBTRACT_BITS(SHIFT_LEFT(rounded, FRACTION), half);
    y = MULTIPLY(y, ADD_BITS(half, NUMBER(1)));
    return AND_NOT(vanishes, MULTIPLY(y, ADD_BITS(rest, NUMBER(1))));
}

/* t / (t + 1), where t = (exp(2x) - 1) / 2. The factors of 2 are folded into the constants. */
RECIPE(tanh, x) {
    x = AT_LEAST(AT_MOST(x, BY_TYPE(10, 20)), BY_TYPE(-10, -20));
    Value rounded = MADD(x, NUMBER(2 * M_LOG2E), NUMBER(ROUNDER));
    Value n = SUBTRACT(rounded, NUMBER(ROUNDER));
    Value half_r = MADD(n, NUMBER((FUSED ? M_LN2 : LN2_HIGH) / -2), x);
    if (!FUSED) half_r = MADD(n, NUMBER(LN2_LOW / -2), half_r);
    EXP_SERIES(t, half_r, 2);
    TERM(t, half_r, 1);
    t = MULTIPLY(t, half_r);
    Value scale = ADD_BITS(SHIFT_LEFT(rounded, FRACTION), NUMBER(1));
    /* This way round, (scale - 1) / 2 keeps the sign of a zero. */
    t = MADD(scale, t, MULTIPLY(SUBTRACT(NUMBER(1), scale), NUMBER(-0.5)));
    return DIVIDE(t, ADD(t, NUMBER(1)));
}

/* With x = 2^n (1 + f) and s = f / (2 + f), log(1 + f) is 2 atanh(s), and 2s is f - sf. The
 * polynomial is a Chebyshev fit of (2 atanh(s) / s - 2) / z, in z = s^2. */
RECIPE(log, x) {
    Value tiny = LESS(x, NUMBER(BY_TYPE(0x1p-126, 0x1p-1022)));
    Value bits = CHOOSE(tiny, MULTIPLY(x, NUMBER(0x1p60)), x);
    bits = ADD_BITS(SUBTRACT_BITS(bits, NUMBER(M_SQRT1_2)), NUMBER(1));
    Value n = OR(SHIFT_RIGHT(bits, FRACTION), NUMBER(ROUNDER));
    n = SUBTRACT(SUBTRACT(n, NUMBER(ROUNDER + BY_TYPE(127, 1023))), AND(tiny, NUMBER(60)));
    Value f = SUBTRACT(ADD_BITS(AND_NOT(NUMBER(-INFINITY), bits), NUMBER(M_SQRT1_2)), NUMBER(1));
    Value s = DIVIDE(f, ADD(f, NUMBER(2))), z = MULTIPLY(s, s);
    Value y = NUMBER(BY_TYPE(0.295903174, 0.1463003136412286));
    if (BY_TYPE(0, 1)) {
        TERM(y, z, 0.15330617306743305);
        TERM(y, z, 0.18182922513515942);
        TERM(y, z, 0.22222210674238515);
        TERM(y, z, 0.28571428628810996);
    }
    TERM(y, z, BY_TYPE(0.39988551, 0.39999999999893222));
    TERM(y, z, BY_TYPE(0.666666856, 0.66666666666666699));
    y = MADD(y, z, XOR(f, NUMBER(-0.0)));
    y = ADD(MADD(y, s, MULTIPLY(n, NUMBER(LN2_LOW))), f);
    y = MADD(n, NUMBER(LN2_HIGH), y);
    y = CHOOSE(LESS(x, NUMBER(INFINITY)), y, x);
    y = OR(y, AND(LESS(x, NUMBER(0)), NUMBER(NAN)));
    return CHOOSE(EQUAL(x, NUMBER(0)), NUMBER(-INFINITY), y);
}

/* log(u) for the rounded u = 1 + x, plus the slope there times what was rounded off. */
RECIPE(log1p, x) {
    Value u = ADD(x, NUMBER(1)), y = USE(log, u);
    Value corrected = ADD(y, DIVIDE(SUBTRACT(x, SUBTRACT(u, NUMBER(1))), u));
    y = CHOOSE(AND(LESS(NUMBER(0), u), LESS(u, NUMBER(0x1p60))), corrected, y);
    return CHOOSE(EQUAL(u, NUMBER(1)), x, y);
}
