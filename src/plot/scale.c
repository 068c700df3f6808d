#include "plot/scale.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double magnitude(Interval i) { return fmax(fabs(i.low), fabs(i.high)); }

static Interval widened(Interval i, double margin, bool is_log) {
    if (is_log) {
        double factor = i.low < i.high ? pow(10, (log10(i.high) - log10(i.low)) * margin) : 10;
        return (Interval){fmax(i.low / factor, DBL_TRUE_MIN), fmin(i.high * factor, DBL_MAX)};
    }
    double size = magnitude(i), extra = i.high * margin - i.low * margin;
    if (i.low == i.high) extra = size == floor(size) && size < 100 ? 1 : size / 10 + DBL_TRUE_MIN;
    return (Interval){fmax(i.low - extra, -DBL_MAX), fmin(i.high + extra, DBL_MAX)};
}

Scale scale_make(Limits limits, Interval data, double margin, bool is_whole) {
    if (data.low > data.high) data = limits.is_log ? (Interval){1, 10} : (Interval){0, 1};
    /* fmin and fmax pass over NaN. An end that is given may leave all the data outside. */
    Interval seen = {isnan(limits.low) ? fmin(data.low, limits.high) : limits.low,
                     isnan(limits.high) ? fmax(data.high, limits.low) : limits.high};
    Interval wide = widened(seen, margin, limits.is_log);
    Scale s = {.low = isnan(limits.low) ? wide.low : limits.low,
               .high = isnan(limits.high) ? wide.high : limits.high,
               .is_log = limits.is_log,
               .is_whole = is_whole};
    if (s.low == s.high) s.low = wide.low, s.high = wide.high; /* at the end of the doubles */
    s.is_curved = s.is_log && s.high / s.low > 1.0001;
    s.unit =
        ldexp(1, -ilogb(fmin(fmax(magnitude((Interval){s.low, s.high}), 0x1p-1000), 0x1p1000)));
    s.origin = s.is_curved ? log10(s.low) : s.low * s.unit;
    s.gain = 1 / ((s.is_curved ? log10(s.high) : s.high * s.unit) - s.origin);
    return s;
}

/* Labels. A tick is a decimal, and is spelled from its digits, so no rounding shows. */

typedef struct {
    long long digits;
    int exponent;
} Decimal;

static double decimal_value(Decimal d) {
    Label spelled;
    snprintf(spelled.text, sizeof spelled, "%llde%d", d.digits, d.exponent);
    return strtod(spelled.text, NULL);
}

static Label with_exponent(Decimal d) {
    Label label = {"0"};
    if (!d.digits) return label;
    for (; d.digits % 10 == 0; d.digits /= 10) d.exponent++;
    char digits[21];
    int count = snprintf(digits, sizeof digits, "%lld", llabs(d.digits));
    snprintf(label.text, sizeof label, "%s%c%s%.17se%d", d.digits < 0 ? "-" : "", *digits,
             count > 1 ? "." : "", digits + 1, (short)(d.exponent + count - 1));
    if (d.exponent + count == 1) *strchr(label.text, 'e') = '\0';
    return label;
}

/* Cut short if it is absurdly long, in which case the other spelling wins. */
static Label in_full(Decimal d) {
    Label label;
    int places = d.exponent < 0 ? -d.exponent : 0;
    if (snprintf(label.text, sizeof label, "%.*f", places, decimal_value(d)) < 0) *label.text = 0;
    return label;
}

static int longest_spelling(const Decimal *values, int count, Label (*spell)(Decimal)) {
    size_t longest = 0;
    for (int i = 0; i < count; i++) {
        size_t length = strlen(spell((Decimal){llabs(values[i].digits), values[i].exponent}).text);
        if (length > longest) longest = length;
    }
    return (int)longest;
}

static bool read_best_in_full(const Decimal *values, int count) {
    enum { SHORT = 6 };
    int length = longest_spelling(values, count, in_full);
    return length <= SHORT || length <= longest_spelling(values, count, with_exponent);
}

/* The number with the fewest digits that lies about within the scale. */
static Decimal roundest_near(const Scale *s) {
    for (int places = 0;; places++) {
        Label spelled;
        snprintf(spelled.text, sizeof spelled, "%.*e", places & 31, s->low / 2 + s->high / 2);
        char *point = strchr(spelled.text, '.'), *end;
        if (point) memmove(point, point + 1, strlen(point));
        Decimal d = {strtoll(spelled.text, &end, 10), 0};
        d.exponent = (int)strtol(end + 1, NULL, 10) - places;
        if (fabs(scale_fraction(s, decimal_value(d)) - 0.5) < 2 || places == DBL_DECIMAL_DIG - 1)
            return d;
    }
}

/* Ticks. Each family of them is tried from its finest member on, until one fits. */

typedef struct {
    const Scale *scale;
    double offset;
    int count; /* beyond MAX_TICKS if there are too many */
    Decimal values[MAX_TICKS];
    double at[MAX_TICKS];
} Candidate;

static void propose(Candidate *k, Decimal d) {
    const Scale *s = k->scale;
    double v = decimal_value(d);
    double at =
        k->offset ? scale_fraction(s, k->offset) + v * s->unit * s->gain : scale_fraction(s, v);
    if (!(at > -1e-6 && at < 1 + 1e-6) || k->count++ >= MAX_TICKS) return;
    k->values[k->count - 1] = d;
    k->at[k->count - 1] = at;
}

/* 1, 2, 5, 10, 20 and so on from 0; 0.5, 0.2 and so on below. */
static Decimal round_step(int rank) {
    int exponent = (int)floor(rank / 3.0);
    return (Decimal){(int[]){1, 2, 5}[rank - 3 * exponent], exponent};
}

static void propose_multiples(Candidate *k, int coarseness) {
    const Scale *s = k->scale;
    int finest = 3 * (int)floor(log10(fmin(s->high - s->low, DBL_MAX)) - 1.5);
    int least = s->is_whole && s->high - s->low >= 1 ? 0 : 3 * -324 + 2; /* 1, or 5e-324 */
    Decimal step = round_step((finest > least ? finest : least) + coarseness);
    double size = decimal_value(step);
    long long last = llround((s->high - k->offset) / size);
    for (long long n = llround((s->low - k->offset) / size); n <= last; n++)
        propose(k, (Decimal){n * step.digits, step.exponent});
}

static void propose_powers(Candidate *k, int coarseness) {
    int stride = coarseness ? (int)decimal_value(round_step(coarseness - 1)) : 1;
    int last = (int)ceil(log10(k->scale->high));
    for (int e = (int)floor(log10(k->scale->low)); e <= last && k->count <= MAX_TICKS; e++)
        for (int i = 0; e % stride == 0 && i < (coarseness ? 1 : 3); i++)
            propose(k, round_step(3 * e + i));
}

static Ticks labelled(const Candidate *k) {
    Ticks ticks = {.count = k->count};
    bool is_full = read_best_in_full(k->values, k->count);
    for (int i = 0; i < k->count; i++) {
        ticks.items[i].at = k->at[i];
        ticks.items[i].label = (is_full ? in_full : with_exponent)(k->values[i]);
        int length = (int)strlen(ticks.items[i].label.text);
        if (length > ticks.longest) ticks.longest = length;
    }
    return ticks;
}

static double closest_gap(const Ticks *ticks) {
    double gap = INFINITY;
    for (int i = 1; i < ticks->count; i++)
        gap = fmin(gap, ticks->items[i].at - ticks->items[i - 1].at);
    return gap;
}

Ticks ticks_choose(const Scale *s, double length, double pitch, double per_character) {
    /* Labels would differ only in their last digits. */
    bool is_narrow = s->high - s->low < magnitude((Interval){s->low, s->high}) * 1e-5;
    Decimal offset = is_narrow ? roundest_near(s) : (Decimal){0, 0};
    Ticks ticks = {0};
    for (int coarseness = 0;; coarseness++) {
        Candidate k = {.scale = s, .offset = decimal_value(offset)};
        (s->is_log && s->high / s->low >= 10 ? propose_powers : propose_multiples)(&k, coarseness);
        if (k.count > MAX_TICKS) continue;
        if (k.count < 2 && ticks.count) { /* it takes two to show a scale */
            ticks.items[1] = ticks.items[ticks.count - 1];
            ticks.count = 2;
            break;
        }
        ticks = labelled(&k);
        if (closest_gap(&ticks) * length >= fmax(pitch, (ticks.longest + 2) * per_character)) break;
    }
    if (is_narrow) {
        Label spelled = (read_best_in_full(&offset, 1) ? in_full : with_exponent)(offset);
        snprintf(ticks.offset.text, sizeof ticks.offset, "%s%.30s", offset.digits > 0 ? "+" : "",
                 spelled.text);
    }
    return ticks;
}
