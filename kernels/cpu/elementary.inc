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

INLINE T K(polynomial)(T x, const T *highest_first, int count) {
    T sum = highest_first[0];
#pragma GCC unroll 16
    for (int i = 1; i < count; i++) sum = K(madd)(sum, x, highest_first[i]);
    return sum;
}

/* log(2) in two parts. The first has so few bits that its multiples are exact. */
#define LN2_HIGH BY_TYPE(0x1.62ep-1, 0x1.62e42fefap-1)
#define LN2_LOW BY_TYPE(3.194618495e-5, 1.64659495828970813e-12)
/* Adding this rounds a small number to an integer, and leaves that in the low bits. */
#define ROUNDER BY_TYPE(0x1.8p23, 0x1.8p52)
#define ONE K(bits)(1)

/* With x = n log(2) + r, gives exp(r) - 1, and n in the low bits of *rounded. */
INLINE T K(reduced_expm1)(T x, T *rounded) {
    *rounded = K(madd)(x, (T)M_LOG2E, ROUNDER);
    T n = *rounded - ROUNDER, r = K(madd)(n, -LN2_LOW, K(madd)(n, -LN2_HIGH, x));
    return K(madd)(r * r, K(polynomial)(r, K(exp_series), COUNT_OF(K(exp_series))), r);
}

INLINE T K(exp)(T x) {
    const T highest = BY_TYPE(89, 710), lowest = BY_TYPE(-104, -746);
    T rounded, clamped = highest < x ? highest : x;
    T fraction = 1 + K(reduced_expm1)(clamped, &rounded);
    /* 2^n is applied in halves, since at the ends of the range it is not itself a normal number. */
    Bits half = K(bits)(rounded) >> 1 << FRACTION, rest = (K(bits)(rounded) << FRACTION) - half;
    return x < lowest ? 0 : fraction * K(from_bits)(ONE + half) * K(from_bits)(ONE + rest);
}

/* t / (t + 2), where t = exp(2|x|) - 1. */
INLINE T K(tanh)(T x) {
    const T saturated = BY_TYPE(10, 20);
    T rounded, size = M(fabs)(x) > saturated ? saturated : M(fabs)(x);
    T part = K(reduced_expm1)(size + size, &rounded);
    T scale = K(from_bits)(ONE + (K(bits)(rounded) << FRACTION));
    T t = K(madd)(scale, part, scale - 1);
    return M(copysign)(t / (t + 2), x);
}

/* With x = 2^n (1 + f) and s = f / (2 + f), log(1 + f) is 2 atanh(s), and 2s is f - sf. */
INLINE T K(log)(T x) {
    const Bits root_half = K(bits)((T)M_SQRT1_2), fraction_mask = ((Bits)1 << FRACTION) - 1;
    bool tiny = x < BY_TYPE(0x1p-126, 0x1p-1022);
    Bits shifted = K(bits)(tiny ? x * (T)0x1p60 : x) + (ONE - root_half);
    T bias = ROUNDER + (T)(ONE >> FRACTION);
    T n = K(from_bits)(K(bits)(ROUNDER) | shifted >> FRACTION) - (tiny ? bias + 60 : bias);
    T f = K(from_bits)((shifted & fraction_mask) + root_half) - 1, s = f / (2 + f), z = s * s;
    T tail = K(madd)(z, K(polynomial)(z, K(log_series), COUNT_OF(K(log_series))), -f);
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
