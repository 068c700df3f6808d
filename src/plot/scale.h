/* scale.h: where a value lies along an axis, and the ticks that say so.
 * Any two finite numbers make a scale, though their difference may overflow or be subnormal. */
#pragma once

#include <math.h>
#include <stdbool.h>

typedef struct {
    double low, high; /* there is nothing in it unless low <= high */
} Interval;

#define NO_INTERVAL ((Interval){INFINITY, -INFINITY})

/* What the user asks of an axis. An end that is NaN is left to the data. */
typedef struct {
    double low, high;
    bool is_log;
} Limits;

typedef struct {
    double low, high; /* low < high */
    bool is_log;      /* has no place for 0 or less */
    bool is_whole;    /* has no ticks between integers */
    bool is_curved;   /* is_log, and wide enough for that to show */
    double unit;      /* a power of two that brings the ends near 1 */
    double origin, gain;
} Scale;

/* Ends that come from the data move out by `margin` of its extent, and further if it has none. */
Scale scale_make(Limits limits, Interval data, double margin, bool is_whole);

/* 0 at the low end and 1 at the high one. */
static inline double scale_fraction(const Scale *s, double v) {
    return ((s->is_curved ? log10(v) : v * s->unit) - s->origin) * s->gain;
}

static inline bool has_place(double v, bool is_log) { return isfinite(v) && (!is_log || v > 0); }

/* Which of `count` equal parts a fraction falls in, or is nearest to. */
static inline int part_at(double fraction, int count) {
    double at = fraction * count;
    return at >= count ? count - 1 : at > 0 ? (int)at : 0;
}

enum { MAX_TICKS = 24 };

typedef struct {
    char text[32];
} Label;

typedef struct {
    int count, longest; /* in characters */
    struct {
        double at; /* a fraction; they rise */
        Label label;
    } items[MAX_TICKS];
    Label offset; /* "+1e9" if that must be added to each label, else empty */
} Ticks;

/* Round values, as many as fit in `length` at least `pitch` apart. Labels that stand side by side
 * also need `per_character` for each of theirs. */
Ticks ticks_choose(const Scale *s, double length, double pitch, double per_character);
