#include "io/numeral.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "io/plain.h"

enum {
    DECISIVE_DIGITS = 800, /* no double's rounding depends on more, but for whether any follow */
    MAX_EXPONENT = 100000000,
};

Numeral numeral_of_bool(bool truth) {
    return (Numeral){.saw = SAW_BOOL, .exact = true, .magnitude = truth, .real = truth};
}

Numeral numeral_absent(Saw saw) { return (Numeral){.saw = saw, .real = NAN}; }

static bool skip_word(Bytes *text, const char *word) {
    size_t length = strlen(word);
    if (bytes_size(*text) < length || strncasecmp(text->at, word, length) != 0) return false;
    text->at += length;
    return true;
}

static const char *scan_special(Bytes text, bool negative, Numeral *n) {
    *n = numeral_absent(SAW_REAL);
    if (skip_word(&text, "nan")) return text.at;
    n->real = negative ? -INFINITY : INFINITY;
    return skip_word(&text, "infinity") || skip_word(&text, "inf") ? text.at : NULL;
}

/* Fortran writes D for E, and leaves the letter out when the exponent has three digits. */
static bool scan_exponent(Bytes *text, bool has_point, int64_t *exponent) {
    const char *at = text->at, *end = text->end;
    if (at == end) return false;
    bool lettered = (*at | 0x20) == 'e' || (*at | 0x20) == 'd';
    at += lettered;
    bool negative = at < end && *at == '-', has_sign = negative || (at < end && *at == '+');
    if (!lettered && !(has_sign && has_point)) return false;
    at += has_sign;
    const char *digits = at;
    int64_t value = 0;
    for (; at < end && is_digit(*at); at++)
        if (value < MAX_EXPONENT) value = value * 10 + (*at - '0');
    bool continues = at < end && (*at == '.' || (*at | 0x20) == 'j' || (*at | 0x20) == 'e');
    if (lettered ? at == digits : at - digits != 3 || continues) return false;
    *exponent = negative ? -value : value;
    text->at = at;
    return true;
}

/* The digits of `mantissa`, less its point, times ten to the power `exponent`. */
static double round_slowly(Bytes mantissa, int64_t exponent) {
    char text[DECISIVE_DIGITS + 32], *out = text;
    bool dropped = false;
    for (const char *at = mantissa.at; at < mantissa.end; at++) {
        if (!is_digit(*at) || (*at == '0' && out == text)) continue;
        if (out < text + DECISIVE_DIGITS) {
            *out++ = *at;
        } else {
            dropped |= *at != '0';
            exponent++;
        }
    }
    *out++ = dropped ? '1' : '0';
    exponent--;
    *out++ = 'e';
    *out++ = exponent < 0 ? '-' : '+';
    char *end = out + 12;
    *end = '\0';
    for (int64_t rest = llabs(exponent); end > out; rest /= 10) *--end = (char)('0' + rest % 10);
    return strtod(text, NULL);
}

/* The number lies between its first digits and one more than those, which mostly round alike. */
static double round_long(Bytes mantissa, int64_t exponent) {
    uint64_t digits = 0;
    int64_t scale = exponent;
    for (const char *at = mantissa.at; at < mantissa.end; at++) {
        if (!is_digit(*at)) continue;
        if (digits < whole_powers[MAX_WHOLE_POWER - 1])
            digits = digits * 10 + (uint64_t)(*at - '0');
        else
            scale++;
    }
    double low, high;
    bool settled =
        plain_round(digits, scale, &low) && plain_round(digits + 1, scale, &high) && low == high;
    return settled ? low : round_slowly(mantissa, exponent);
}

static const char *scan_digits(const char *at, const char *end, uint64_t *value, bool *overflow) {
    uint64_t sum = *value;
    for (;
         end - at >= 8 && sum < whole_powers[MAX_WHOLE_POWER - 8] && !plain_others(plain_load(at));
         at += 8)
        sum = sum * whole_powers[8] + plain_join(plain_load(at));
    for (; at < end && is_digit(*at); at++) {
        unsigned digit = (unsigned)(*at - '0');
        if (sum >= UINT64_MAX / 10) *overflow |= sum > UINT64_MAX / 10 || digit > UINT64_MAX % 10;
        sum = sum * 10 + digit;
    }
    *value = sum;
    return at;
}

const char *numeral_scan(Bytes text, bool decimal_comma, Numeral *n) {
    bool negative = bytes_skip(&text, LITERAL("-")) || bytes_skip(&text, LITERAL("\xe2\x88\x92"));
    if (!negative) bytes_skip(&text, LITERAL("+"));
    const char *start = text.at, *point = NULL;
    uint64_t digits = 0;
    bool overflow = false;
    text.at = scan_digits(start, text.end, &digits, &overflow);
    if (text.at < text.end && (*text.at == '.' || (*text.at == ',' && decimal_comma))) {
        point = text.at;
        text.at = scan_digits(point + 1, text.end, &digits, &overflow);
        if (*point == ',' && text.at == point + 1) text.at = point, point = NULL;
    }
    Bytes mantissa = {start, text.at};
    if (bytes_size(mantissa) == (point != NULL))
        return scan_special((Bytes){start, text.end}, negative, n);

    int64_t exponent = 0;
    bool integer = !scan_exponent(&text, point != NULL, &exponent) && !point;
    if (point) exponent -= mantissa.end - point - 1;
    double value;
    if (overflow || !plain_round(digits, exponent, &value)) value = round_long(mantissa, exponent);
    bool huge = overflow || digits > (uint64_t)INT64_MAX + negative;
    *n = (Numeral){.saw = !integer ? SAW_REAL
                          : huge   ? SAW_HUGE
                                   : SAW_INTEGER,
                   .exact = integer && !overflow,
                   .magnitude = digits,
                   .real = negative ? -value : value,
                   .mantissa = mantissa,
                   .point = point};
    return text.at;
}

const char *numeral_scan_complex(Bytes text, Numeral *n) {
    bool bracketed = bytes_skip(&text, LITERAL("("));
    Numeral first, second;
    if (!(text.at = numeral_scan(text, false, &first))) return NULL;
    *n = (Numeral){.saw = SAW_COMPLEX, .imag = first.real};
    if (bytes_start(text, LITERAL("+")) || bytes_start(text, LITERAL("-"))) {
        if (!(text.at = numeral_scan(text, false, &second))) return NULL;
        n->real = first.real, n->imag = second.real;
    }
    bool whole = bytes_skip(&text, LITERAL("j")) && (!bracketed || bytes_skip(&text, LITERAL(")")));
    return whole ? text.at : NULL;
}

DType numerals_dtype(unsigned saw) {
    if (saw & SAW_COMPLEX) return DT_C128;
    if (!saw || saw & (SAW_REAL | SAW_MISSING | SAW_EMPTY)) return dtype_default(KIND_FLOAT);
    return saw == SAW_BOOL ? DT_BOOL : DT_I64;
}

DType numeral_carrier(DType dtype) {
    static const DType widest[] = {
        [KIND_BOOL] = DT_U64,  [KIND_UNSIGNED] = DT_U64, [KIND_SIGNED] = DT_I64,
        [KIND_FLOAT] = DT_F64, [KIND_COMPLEX] = DT_C128,
    };
    return widest[dtype_kind(dtype)];
}

static bool is_whole(const Numeral *n) { return !n->imag && n->real == trunc(n->real); }

uint64_t numeral_limit(DType dtype, bool negative) {
    bool is_signed = dtype_kind(dtype) == KIND_SIGNED;
    int bits = dtype_kind(dtype) == KIND_BOOL ? 1 : dtypes[dtype].bits - is_signed;
    return negative && !is_signed ? 0 : (UINT64_MAX >> (64 - bits)) + negative;
}

static bool store_integer(const Numeral *n, DType dtype, void *slot) {
    uint64_t magnitude = n->magnitude;
    if (!n->exact) { /* such as 1.0 or 1e3; past 2^53 the double may not be what was written */
        if (!is_whole(n) || fabs(n->real) >= 0x1p53) return false;
        magnitude = (uint64_t)fabs(n->real);
    }
    bool negative = n->real < 0;
    if (magnitude > numeral_limit(dtype, negative)) return false;
    uint64_t value = negative ? -magnitude : magnitude;
    memcpy(slot, &value, sizeof value);
    return true;
}

bool numeral_is_tie(double value, DType dtype) {
    const DTypeInfo *type = &dtypes[dtype];
    uint64_t bits = (Scalar){.f64 = value}.u64, mantissa = (bits & (UINT64_MAX >> 12)) | 1ULL << 52;
    int exponent = (int)(bits >> 52 & 0x7ff) - 1023, least = 2 - (1 << (type->exponent_bits - 1));
    int dropped = 53 - type->mantissa_bits + (exponent < least ? least - exponent : 0);
    return __builtin_ctzll(mantissa) == dropped - 1 && type->mantissa_bits < 53 && isfinite(value);
}

/* The neighbour of `value` towards the digits that it was rounded from, or itself if exact. */
static double lean_towards(double value, Bytes mantissa) {
    char exact[DECISIVE_DIGITS / 4]; /* a tie of f32 has far fewer digits than one of f64 */
    snprintf(exact, sizeof exact, "%.*e", (int)sizeof exact - 8, fabs(value));
    exact[1] = exact[0];
    const char *theirs = exact + 1, *at = mantissa.at;
    while (at < mantissa.end && *at <= '0') at++;
    int order = *at == '9' && *theirs == '1' ? -1 : 0; /* just short of a power of ten */
    while (!order && (at < mantissa.end || *theirs != 'e')) {
        if (at < mantissa.end && !is_digit(*at))
            at++;
        else
            order = (at < mantissa.end ? *at++ : '0') - (*theirs != 'e' ? *theirs++ : '0');
    }
    return order ? nextafter(value, order > 0 ? 2 * value : 0) : value;
}

bool numeral_store(const Numeral *n, DType dtype, void *slot) {
    if (!dtype_is_inexact(dtype)) return store_integer(n, dtype, slot);
    bool tie = n->mantissa.at && numeral_is_tie(n->real, dtype);
    double parts[] = {tie ? lean_towards(n->real, n->mantissa) : n->real, n->imag};
    if (dtype_kind(dtype) == KIND_COMPLEX) return memcpy(slot, parts, sizeof parts);
    memcpy(slot, parts, sizeof *parts);
    return !n->imag;
}

bool refuse_numeral(Ctx *c, const Numeral *n, DType dtype, const Citation *cited) {
    Excerpt place = place_text(cited->place);
    if (!(n->saw & SAW_NUMBER))
        return refuse(c, ERR_VALUE, "%s: a value is missing, and %s has no NaN", place.text,
                      dtype_name(dtype));
    refuse(c, ERR_VALUE, "%s: %s %s %s", place.text, cited->excerpt.text,
           is_whole(n) ? "is out of range for" : "does not fit", dtype_name(dtype));
    if (n->saw == SAW_HUGE) error_hint(c, "load it with dtype=u64, or dtype=f64 to round it");
    return false;
}
