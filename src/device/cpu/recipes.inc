/* recipes.inc: the commonest functions without branches or calls, at two or more times SLEEF's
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
/* The coefficients are those of one of two arrays, from the highest power down. */
#define POLYNOMIAL(sum, x, single, twice)                                                         \
    const double *terms = BY_TYPE(0, 1) ? twice : single;                                         \
    size_t count = (BY_TYPE(0, 1) ? sizeof twice : sizeof single) / sizeof *terms;                \
    Value sum = NUMBER(terms[0]);                                                                 \
    _Pragma("GCC unroll 32") for (size_t i = 1; i < count; i++) TERM(sum, x, terms[i])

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

/* 2^n (exp(r) - 1) + 2^n - 1, which is halved so that 2^n cannot overflow before the result. */
RECIPE(expm1, x) {
    x = AT_LEAST(AT_MOST(x, BY_TYPE(89, 710)), -40);
    Value rounded = MADD(x, NUMBER(M_LOG2E), NUMBER(ROUNDER));
    Value n = SUBTRACT(rounded, NUMBER(ROUNDER));
    Value r = MADD(n, NUMBER(-LN2_LOW), MADD(n, NUMBER(-LN2_HIGH), x));
    EXP_SERIES(t, r, 1);
    TERM(t, r, 1);
    t = MULTIPLY(t, r);
    Value scale = ADD_BITS(SHIFT_LEFT(rounded, FRACTION), NUMBER(0.5));
    Value half = MADD(scale, t, SUBTRACT(scale, NUMBER(0.5)));
    return CHOOSE(EQUAL(n, NUMBER(0)), t, ADD(half, half));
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

/* erfc(a) for a >= 0, as exp(-a^2) (1 + p) / (2a + 1), where p is a Chebyshev fit in
 * (a - k) / (a + k). What is rounded off a^2 is made up for in the divisor. */
RECIPE(tail, a) {
    static const double single[] = {-0.000423322257, -0.0012623772, 0.00132829174, 0.00866313716,
                                    -0.00806145042,  -0.0542140764, 0.16405506,    -0.166030427,
                                    -0.0927639562,   0.276978377};
    static const double twice[] = {
        -8.827824139476265e-09, -9.229782964906569e-09,  1.018155763923159e-07,
        5.829586025103651e-08,  -8.190803148450041e-07,  3.104608870181641e-07,
        5.707283228489271e-06,  -1.12323425606321e-05,   -2.4398917153665706e-05,
        0.00015062573837285406, -0.00019925657847632148, -0.0007577743135517262,
        0.005031969925454691,   -0.01619773389628393,    0.03716751554600587,
        -0.0663303658271374,    0.09373283499772478,     -0.10103906603559304,
        0.06809705425471074,    0.015379652102606434,    -0.13962111684056264,
        0.23299511862555256};
    Value q = MADD(DIVIDE(a, ADD(a, NUMBER(BY_TYPE(2, 4)))), NUMBER(2), NUMBER(-1));
    POLYNOMIAL(p, q, single, twice);
    /* Without FMA, the leading bits of `a` have an exact square, and the rest is small. */
    Value high = a;
    if (!FUSED) {
        Value rounder = NUMBER(ROUNDER / BY_TYPE(0x1p7, 0x1p20));
        high = SUBTRACT(ADD(high, rounder), rounder);
    }
    Value power = MULTIPLY(a, XOR(a, NUMBER(-0.0))), lost = MADD(high, high, power);
    if (!FUSED) lost = MADD(SUBTRACT(a, high), ADD(a, high), lost);
    Value divisor = MADD(a, NUMBER(2), MADD(MADD(a, NUMBER(2), NUMBER(1)), lost, NUMBER(1)));
    Value y = USE(exp, power);
    return DIVIDE(MADD(y, p, y), divisor);
}

RECIPE(erfc, x) {
    Value y = USE(tail, AT_MOST(AND_NOT(NUMBER(-0.0), x), BY_TYPE(11, 28)));
    return CHOOSE(LESS(x, NUMBER(0)), SUBTRACT(NUMBER(2), y), y);
}

/* Below 1 it is x + x p, where p is a Chebyshev fit in x^2. */
RECIPE(erf, x) {
    static const double single[] = {-0.000564805987, 0.00492176203, -0.0267150542,
                                    0.112803167,     -0.376123438,  0.128379126};
    static const double twice[] = {
        -7.795898827002142e-10, 1.3720064546777686e-08, -1.6208483801871705e-07,
        1.6447424703317362e-06, -1.492473690741966e-05, 0.00012055294904839707,
        -0.0008548325975389692, 0.0052239776071164225,  -0.02686617064323777,
        0.11283791670945006,    -0.37612638903183543,   0.12837916709551256};
    Value a = AT_MOST(AND_NOT(NUMBER(-0.0), x), 6), z = MULTIPLY(a, a);
    POLYNOMIAL(p, z, single, twice);
    Value near = MADD(a, p, a), far = SUBTRACT(NUMBER(1), USE(tail, a));
    return OR(CHOOSE(LESS(a, NUMBER(1)), near, far), AND(x, NUMBER(-0.0)));
}
