/* reducer.inc: the Reducer of loops.h for one fold of one type, in the order that kernel.h fixes.
 * Needs NAME; the types High, Low and Out; HAS_LOW and IS_ARG; IDENTITY; and the statements
 * TAKE(high, low, value, turn) and MERGE(high, low, high, low) and expression RESULT(high, low).
 * If SQUARES is defined, it takes the square of each element, and has no scan. */
#ifdef SQUARES
#define TERM(x) ((T)((x) * (x)))
#else
#define TERM(x) (x)
#endif
#define F(part) PASTE(PASTE(NAME, _##part##_), DT)
#define LOW_AT(low, i) (HAS_LOW ? (low)[i] : 0)

INLINE void F(reset)(High *high, Low *low, int count) {
    SIMD for (int i = 0; i < count; i++) {
        high[i] = IDENTITY;
        if (HAS_LOW) low[i] = 0;
    }
}

INLINE void F(copy)(High *high, Low *low, const High *from_high, const Low *from_low) {
    SIMD for (int i = 0; i < FOLD_LANES; i++) {
        high[i] = from_high[i];
        if (HAS_LOW) low[i] = from_low[i];
    }
}

INLINE void F(take)(High *restrict high, Low *restrict low, const T *in, int count, int64_t turn) {
    (void)turn;
    SIMD for (int i = 0; i < count; i++) {
        High h = high[i];
        Low l = LOW_AT(low, i);
        TAKE(h, l, (High)TERM(in[i]), turn);
        high[i] = h;
        if (HAS_LOW) low[i] = l;
    }
}

INLINE void F(join)(High *high, Low *low, const High *other_high, const Low *other_low, int count) {
    SIMD for (int i = 0; i < count; i++) {
        High h = high[i];
        Low l = LOW_AT(low, i), other = LOW_AT(other_low, i);
        (void)other;
        MERGE(h, l, other_high[i], other);
        high[i] = h;
        if (HAS_LOW) low[i] = l;
    }
}

OUTLINE void F(merge)(Tally into, Tally from, int count) {
    F(join)((High *)into.high, (Low *)into.low, (High *)from.high, (Low *)from.low, count);
}

static void F(start)(Tally t, int count) { F(reset)((High *)t.high, (Low *)t.low, count); }

static void F(close)(Tally t, int width) {
    Low *low = (Low *)t.low;
    for (int lane = 0; IS_ARG && lane < FOLD_LANES; lane++) /* from turns to indices */
        for (int i = lane * width; i < (lane + 1) * width; i++) low[i] = low[i] * FOLD_LANES + lane;
    for (int half = FOLD_LANES / 2 * width; half >= width; half /= 2)
        F(merge)(t, (Tally){t.high + half * sizeof(High), t.low + half * sizeof(Low)}, half);
}

static void F(finish)(char *out, Tally t, int count) {
    SIMD for (int i = 0; i < count; i++)((Out *)out)[i] =
        (Out)RESULT(((High *)t.high)[i], LOW_AT((Low *)t.low, i));
}

static void F(feed)(Tally t, const char *in, ptrdiff_t pitch, int rows, int columns, int64_t turn) {
    High *high = (High *)t.high;
    Low *low = (Low *)t.low;
    int done = 0;
    for (; rows > 1 && done + FOLD_LANES <= columns; done += FOLD_LANES) {
        High h[FOLD_LANES]; /* in registers, all the way down */
        Low l[FOLD_LANES];
        F(copy)(h, l, high + done, low + done);
        for (int r = 0; r < rows; r++)
            F(take)(h, l, (const T *)(in + r * pitch) + done, FOLD_LANES, turn + r);
        F(copy)(high + done, low + done, h, l);
    }
    for (int r = 0; r < rows && done < columns; r++) F(take)
    (high + done, low + done, (const T *)(in + r * pitch) + done, columns - done, turn + r);
}

#if IS_ARG
/* Two plain passes over a row in cache beat one that tracks a place in every lane. */
static void F(rows)(char *out, const char *in, ptrdiff_t pitch, int rows, int columns) {
    int padded = (int)round_up(columns, FOLD_LANES); /* a match lies before the padding */
    for (int r = 0; r < rows; r++) {
        const T *row = (const T *)(in + r * pitch);
        T best = PASTE(PASTE(EXTREME, _row_), DT)(row, columns);
        int first = padded;
#pragma omp simd reduction(min : first)
        for (int i = 0; i < padded; i++) {
            int place = ((row[i] == best) | IS_NAN(row[i])) ? i : padded;
            first = place < first ? place : first;
        }
        ((Out *)out)[r] = first;
    }
}
#else
INLINE Out F(row)(const T *row, int columns) {
    High h[FOLD_LANES];
    Low l[FOLD_LANES];
    F(reset)(h, l, FOLD_LANES);
    for (; columns >= FOLD_LANES; columns -= FOLD_LANES, row += FOLD_LANES)
        F(take)(h, l, row, FOLD_LANES, 0);
    if (columns) { /* a whole turn, read into the slack, of which the first lanes count */
        SIMD for (int i = 0; i < FOLD_LANES; i++) {
            High high = h[i];
            Low low = LOW_AT(l, i);
            TAKE(high, low, (High)TERM(row[i]), 0);
            h[i] = i < columns ? high : h[i];
            if (HAS_LOW) l[i] = i < columns ? low : l[i];
        }
    }
#pragma GCC unroll 4
    for (int half = FOLD_LANES / 2; half; half /= 2) F(join)(h, l, h + half, l + half, half);
    return (Out)RESULT(h[0], LOW_AT(l, 0));
}

static void F(rows)(char *out, const char *in, ptrdiff_t pitch, int rows, int columns) {
    for (int r = 0; r < rows; r++) ((Out *)out)[r] = F(row)((const T *)(in + r * pitch), columns);
}

#ifndef SQUARES
/* Ignores the low part, so that f64 sums are NumPy's, bit for bit. */
static void F(scan)(char *out, const char *in, ptrdiff_t pitch, int64_t rows, int columns, Tally t,
                    bool resumed) {
    High *restrict high = (High *)t.high;
    if (!resumed) {
        SIMD for (int i = 0; i < columns; i++) high[i] = ((T *)out)[i] = ((const T *)in)[i];
    }
    if (columns == 1) {
        Low unused = 0;
        High h = *high;
        for (int64_t r = !resumed; r < rows; r++) {
            TAKE(h, unused, (High) * (const T *)(in + r * pitch), r);
            *(T *)(out + r * pitch) = (T)h;
        }
        (void)unused;
        *high = h;
        return;
    }
    for (int64_t r = !resumed; r < rows; r++) {
        const T *from = (const T *)(in + r * pitch);
        T *to = (T *)(out + r * pitch);
        SIMD for (int i = 0; i < columns; i++) {
            Low unused = 0;
            TAKE(high[i], unused, (High)from[i], r);
            to[i] = (T)high[i];
            (void)unused;
        }
    }
}
#endif
#endif

static const Reducer F(reducer) = {
    .high_size = sizeof(High),
    .low_size = HAS_LOW ? sizeof(Low) : 0,
    .start = F(start),
    .feed = F(feed),
    .close = F(close),
    .merge = F(merge),
    .finish = F(finish),
    .rows = F(rows),
#if !IS_ARG && !defined(SQUARES)
    .scan = F(scan),
#endif
};

#undef F
#undef NAME
#undef TERM
#undef SQUARES
#undef High
#undef Low
#undef Out
#undef HAS_LOW
#undef IS_ARG
#undef IDENTITY
#undef TAKE
#undef MERGE
#undef RESULT
