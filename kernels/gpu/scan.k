/* scan.k: one level of a scan of T: see scan.c. A Tally is what neighbouring elements fold to. */
#if defined(PAIRED_SUM)

/* Knuth's two-sum keeps what each addition rounds off. */
typedef struct { T high, low; } Tally;
FUNCTION Tally tally_of(T x) { Tally t = {x, 0}; return t; }
FUNCTION T value_of(Tally t) { return t.high; }
FUNCTION Tally join(Tally a, Tally b) {
    T sum = a.high + b.high, taken = sum - a.high;
    T low = ((a.high - (sum - taken)) + (b.high - taken)) + (a.low + b.low);
    if (low == 0 || low != low) return tally_of(sum);
    Tally t = {sum + low, 0};
    if (t.high - t.high == 0) t.low = low - (t.high - sum);
    return t;
}

#elif defined(SCALED_PRODUCT)

/* (high + low) * BIG ** power: a segment must not overflow where the whole product would not. */
typedef struct { T high, low, power; } Tally;
#define BIG \
    (sizeof(T) == 4 ? (T)4294967296.0f : (T)18446744073709551616.0f * 18446744073709551616.0f)
FUNCTION Tally scaled(T high, T low, T power) {
    if (high != 0 && high - high == 0) {
        for (; fabs(high) > BIG; power += 1) high *= 1 / BIG, low *= 1 / BIG;
        for (; fabs(high) < 1 / BIG && high != 0; power -= 1) high *= BIG, low *= BIG;
    }
    Tally t = {high, low, power};
    return t;
}
FUNCTION Tally tally_of(T x) { return scaled(x, 0, 0); }
FUNCTION T value_of(Tally t) {
    for (int i = 0; i < 10 && i < fabs(t.power); i++) t.high *= t.power > 0 ? BIG : 1 / BIG;
    return t.high;
}
FUNCTION Tally join(Tally a, Tally b) {
    T high = a.high * b.high, power = a.power + b.power;
    T low = fma(a.high, b.high, -high) + (a.high * b.low + a.low * b.high), sum = high + low;
    return low == 0 || low != low ? scaled(high, 0, power) : scaled(sum, low - (sum - high), power);
}

#else

typedef T Tally;
#define tally_of(x) (x)
#define value_of(t) (t)
FUNCTION T join(T a, T b) { return JOIN; }

#endif

#define TOTALS 0
#define RESULTS 1
#define SAVE 2

/* Level 0 is `in` and `out`, and the others are in `levels`. For each line, `state` has the tally
 * of the whole segments so far, and that of the open one. */
KERNEL(OUT(Tally, levels, 0) OUT(Tally, state, 1) OUT(T, out, 2) IN(T, in, 3), 4) {
    i64 pass = P(0), outers = P(1), length = P(2), inners = P(3), segment = P(4);
    i64 done = P(5), first = P(6), count = P(7), closed = P(8);
    i64 level = P(9), totals = P(10), scanned = P(11), from = P(12), to = P(13);
    i64 begun = done % segment;
    EACH_ITEM(item, outers * count * inners) {
        i64 outer = item, inner = take_digit(&outer, inners), s = first + take_digit(&outer, count);
        i64 saved = 2 * ((level * outers + outer) * inners + inner);
        i64 total = (outer * closed + s) * inners + inner;
        bool has_before = pass != TOTALS && (s > 0 || done >= segment), has_open = s == 0 && begun;
        Tally before = tally_of((T)0), open = before;
        if (has_before && s > 0) before = levels[scanned + total - inners];
        else if (has_before) before = state[saved];
        if (has_open) open = state[saved + 1];
        i64 i = s ? s * segment - begun : 0, end = lesser((s + 1) * segment - begun, length);
        for (i64 at = (outer * length + i) * inners + inner; i < end; i++, at += inners) {
            Tally next;
            if (level) next = levels[from + at];
            else next = tally_of(in[from + at]);
            if (has_open) next = join(open, next);
            open = next;
            has_open = true;
            if (pass != RESULTS) continue;
            Tally result = open;
            if (has_before) result = join(before, open);
            if (level) levels[to + at] = result;
            else out[to + at] = value_of(result);
        }
        if (pass == TOTALS) levels[totals + total] = open;
        if (pass == SAVE) state[saved] = before, state[saved + 1] = open;
    }
}
