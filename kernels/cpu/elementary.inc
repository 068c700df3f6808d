/* elementary.inc: exp, tanh, log and log1p for one float type, without branches or calls.
 * Needs Bits, the unsigned type of the same size; FRACTION, its bits in T; and BY_TYPE. */
INLINE Bits K(bits)(T x) {
    return ((union {
               T x;
               Bits bits;
           }){x})
        .bits;
}
INLINE T K(from_bits)(Bits bits) {
    return ((union {
               Bits bits;
               T x;
           }){bits})
        .x;
}
INLINE T K(madd)(T a, T b, T c) { return HAS_FMA ? M(fma)(a, b, c) : a * b + c; }

/* NaN passes through. These are one instruction each on x86, unless the compiler sees that the
 * limit is a constant: it then works out the clamped case apart, and blends. */
INLINE T K(at_most)(T x, T limit) { return NEGATED(-limit) < x ? NEGATED(-limit) : x; }
INLINE T K(at_least)(T x, T limit) { return NEGATED(-limit) > x ? NEGATED(-limit) : x; }

/* p(x) for a gain of 1, and 2 p(2x) for a gain of 2. */
INLINE T K(polynomial)(T x, const T *highest_first, int count, int gain) {
    T sum = 0;
#pragma GCC unroll 16
    for (int i = 0; i < count; i++) {
        T coefficient = highest_first[i] * (T)(gain == 1 ? 1 : 1 << (count - i));
        sum = i ? K(madd)(sum, x, coefficient) : coefficient;
    }
    return sum;
}

/* log(2) in two parts. The first has so few bits that its multiples are exact. */
#define LN2_HIGH BY_TYPE(0x1.62ep-1, 0x1.62e42fefap-1)
#define LN2_LOW BY_TYPE(3.194618495e-5, 1.64659495828970813e-12)
/* Adding this rounds a small number to an integer, and leaves that in the low bits. */
#define ROUNDER BY_TYPE(0x1.8p23, 0x1.8p52)
#define ONE K(bits)(1)

/* With x = n log(2) + r, this is 2^n exp(r). */
INLINE T K(exp)(T x) {
    const T highest = BY_TYPE(89, 710), lowest = BY_TYPE(-104, -746);
    T clamped = K(at_most)(x, highest), rounded = K(madd)(clamped, (T)M_LOG2E, ROUNDER);
    T n = rounded - ROUNDER, r = K(madd)(n, -LN2_LOW, K(madd)(n, -LN2_HIGH, clamped));
    T series = K(polynomial)(r, K(exp_series), COUNT_OF(K(exp_series)), 1);
    T fraction = K(madd)(K(madd)(series, r, 1), r, 1);
    /* 2^n is applied in halves, since at the ends of the range it is not itself a normal number. */
    Bits half = K(bits)(rounded) >> 1 << FRACTION, rest = (K(bits)(rounded) << FRACTION) - half;
    T y = fraction * K(from_bits)(ONE + half) * K(from_bits)(ONE + rest);
    return K(from_bits)(K(bits)(y) & -(Bits) !(x < lowest));
}

/* t / (t + 1), where t = (exp(2x) - 1) / 2. The factors of 2 are folded into the constants. */
INLINE T K(tanh)(T x) {
    const T saturated = BY_TYPE(10, 20);
    x = K(at_least)(K(at_most)(x, saturated), -saturated);
    T rounded = K(madd)(x, (T)(2 * M_LOG2E), ROUNDER), n = rounded - ROUNDER;
    T half_r =
        HAS_FMA ? K(madd)(n, (T)(-M_LN2 / 2), x) : x - n * (LN2_HIGH / 2) - n * (LN2_LOW / 2);
    T series = K(polynomial)(half_r, K(exp_series), COUNT_OF(K(exp_series)), 2);
    T scale = K(from_bits)(ONE + (K(bits)(rounded) << FRACTION));
    T rest = (1 - scale) * (T)-0.5; /* this way round, it keeps the sign of a zero */
    T t = K(madd)(scale, half_r * K(madd)(half_r, series, 1), rest);
    return t / (t + 1);
}

/* With x = 2^n (1 + f) and s = f / (2 + f), log(1 + f) is 2 atanh(s), and 2s is f - sf. */
INLINE T K(log)(T x) {
    const Bits root_half = K(bits)((T)M_SQRT1_2), fraction_mask = ((Bits)1 << FRACTION) - 1;
    bool tiny = x < BY_TYPE(0x1p-126, 0x1p-1022);
    Bits shifted = K(bits)(tiny ? x * (T)0x1p60 : x) + (ONE - root_half);
    T bias = ROUNDER + (T)(ONE >> FRACTION);
    T n = K(from_bits)(K(bits)(ROUNDER) | shifted >> FRACTION) - (tiny ? bias + 60 : bias);
    T f = K(from_bits)((shifted & fraction_mask) + root_half) - 1, s = f / (2 + f), z = s * s;
    T tail = K(madd)(z, K(polynomial)(z, K(log_series), COUNT_OF(K(log_series)), 1), -f);
    T y = K(madd)(n, LN2_HIGH, f + K(madd)(s, tail, n * LN2_LOW));
    T special = x == 0 ? -(T)INFINITY : x < 0 ? (T)NAN : x;
    return (x > 0) & (x < (T)INFINITY) ? y : special;
}

/* log(u) for the rounded u = 1 + x, plus the slope there times what was rounded off. */
INLINE T K(log1p)(T x) {
    T u = 1 + x, y = K(log)(u);
    return u == 1 ? x : (u > 0) & (u < (T)0x1p60) ? y + (x - (u - 1)) / u : y;
}

DEFINE_LOOP(K(loop_log1p), T, T, T, 1, false, K(log1p)(a))
DEFINE_LOOP(K(loop_exp), T, T, T, 1, false, K(exp)(a))
DEFINE_LOOP(K(loop_tanh), T, T, T, 1, false, K(tanh)(a))
DEFINE_LOOP(K(loop_log), T, T, T, 1, false, K(log)(a))

static void K(install)(Loops *table) {
    table->map[OP_exp][PASTE(DT_, DT)] = K(loop_exp);
    table->map[OP_tanh][PASTE(DT_, DT)] = K(loop_tanh);
    table->map[OP_log][PASTE(DT_, DT)] = K(loop_log);
    table->map[OP_log1p][PASTE(DT_, DT)] = K(loop_log1p);
}

#undef DT
#undef M
#undef Bits
#undef FRACTION
#undef BY_TYPE
