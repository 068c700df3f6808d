/* The shortest digits come from Giulietti's Schubfach method: scale the value and the two ends of
 * its rounding interval by one power of ten, then pick the roundest integer between the ends.
 * Only the width of the interval depends on the type, so one routine serves every float. */
#include "tensor/number_text.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

typedef unsigned __int128 Wide;

typedef struct {
    uint64_t digits;
    int exponent; /* of ten */
} Decimal;

enum { MIN_POWER = -292, MAX_POWER = 324, LIMBS = 16 };

static int floor_log2_pow10(int power) { return (power * 1741647) >> 19; }

/* The first 128 bits of 10^power, rounded up. They are those of 5^power, which is worked out in
 * full: from the low end of 1,024 bits if it is whole, and from the high end if it is not. */
static Wide work_out_power(int power) {
    uint64_t limbs[LIMBS] = {0};
    if (power >= 0) limbs[2] = 1;
    if (power < 0) limbs[LIMBS - 1] = 1;
    for (int step = 0; step < power; step++) {
        Wide carry = 0;
        for (int i = 0; i < LIMBS; i++, carry >>= 64)
            limbs[i] = (uint64_t)(carry += (Wide)limbs[i] * 5);
    }
    for (int step = 0; step > power; step--) {
        Wide rest = 0;
        for (int i = LIMBS - 1; i >= 0; i--, rest %= 5) {
            rest = rest << 64 | limbs[i];
            limbs[i] = (uint64_t)(rest / 5);
        }
    }
    int top = LIMBS - 1;
    while (!limbs[top]) top--;
    int shift = __builtin_clzll(limbs[top]);
    Wide bits = ((Wide)limbs[top] << 64 | limbs[top - 1]) << shift;
    if (shift) bits |= limbs[top - 2] >> (64 - shift);
    bool exact = power >= 0 && power <= 55; /* 5^55 < 2^128 < 5^56 */
    return bits + !exact;
}

/* The table fills as it is used. Threads that race store the same bits. */
static Wide power_of_ten(int power) {
    static _Atomic uint64_t table[MAX_POWER - MIN_POWER + 1][2];
    _Atomic uint64_t *entry = table[power - MIN_POWER];
    uint64_t high = atomic_load_explicit(&entry[1], memory_order_acquire);
    if (high) return (Wide)high << 64 | atomic_load_explicit(&entry[0], memory_order_relaxed);
    Wide bits = work_out_power(power);
    atomic_store_explicit(&entry[0], (uint64_t)bits, memory_order_relaxed);
    atomic_store_explicit(&entry[1], (uint64_t)(bits >> 64), memory_order_release);
    return bits;
}

/* factor * n / 2^128, made odd if it is not whole, which keeps comparisons with it exact. */
static uint64_t scale(Wide factor, uint64_t n) {
    Wide product = (factor >> 64) * n + ((Wide)(uint64_t)factor * n >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* `value` is positive, finite and a member of `type`. */
static Decimal shortest(double value, const DTypeInfo *type) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int biased = (int)(bits >> 52), held = (biased ? biased : 1) - 1075;
    uint64_t mantissa = (bits & ((1ULL << 52) - 1)) | (uint64_t)(biased != 0) << 52;

    /* value = mantissa * 2^unit, where 2^unit is the spacing of `type` there. */
    int least_unit = 3 - (1 << (type->exponent_bits - 1)) - type->mantissa_bits;
    int unit = held + 53 - type->mantissa_bits;
    if (unit < least_unit) unit = least_unit;
    mantissa >>= unit - held;
    bool lopsided = mantissa == 1ULL << (type->mantissa_bits - 1) && unit > least_unit;

    int exponent = (unit * 1262611 - (lopsided ? 524031 : 0)) >> 22; /* log10 of the interval */
    int shift = unit + floor_log2_pow10(-exponent) + 1;
    Wide factor = power_of_ten(-exponent);
    uint64_t open = mantissa & 1; /* ties read back as the even neighbour */
    uint64_t low = scale(factor, (4 * mantissa - 2 + lopsided) << shift) + open;
    uint64_t high = scale(factor, (4 * mantissa + 2) << shift) - open;
    uint64_t quarters = scale(factor, 4 * mantissa << shift);

    uint64_t whole = quarters / 4, tens = whole / 10;
    bool down = low <= 40 * tens, up = 40 * tens + 40 <= high;
    if (tens && down != up) return (Decimal){tens + up, exponent + 1};
    down = low <= 4 * whole;
    up = 4 * whole + 4 <= high;
    if (down == up) up = quarters + (whole & 1) > 4 * whole + 2;
    return (Decimal){whole + up, exponent};
}

static char *put(char *out, const char *bytes, size_t length) {
    return (char *)memcpy(out, bytes, length) + length;
}

static char *put_word(char *out, const char *word) { return put(out, word, strlen(word)); }

static char *put_zeros(char *out, int count) {
    return (char *)memset(out, '0', (size_t)count) + count;
}

/* Writes backwards from `end`, and gives the start. */
static char *spell(char *end, uint64_t n) {
    for (; n >= 100; n /= 100) {
        unsigned pair = (unsigned)(n % 100);
        *--end = (char)('0' + pair % 10);
        *--end = (char)('0' + pair / 10);
    }
    *--end = (char)('0' + n % 10);
    if (n >= 10) *--end = (char)('0' + n / 10);
    return end;
}

static char *put_unsigned(char *out, uint64_t n) {
    char room[20], *end = room + sizeof room, *start = spell(end, n);
    return put(out, start, (size_t)(end - start));
}

static char *put_signed(char *out, int64_t n) {
    if (n < 0) *out++ = '-';
    return put_unsigned(out, n < 0 ? -(uint64_t)n : (uint64_t)n);
}

/* As Python's repr: positional from 1e-4 up to 1e16, and never like an integer. */
static char *put_decimal(char *out, Decimal decimal) {
    char room[20], *end = room + sizeof room, *digits = spell(end, decimal.digits);
    int point = (int)(end - digits) + decimal.exponent;
    while (end[-1] == '0') end--;
    int count = (int)(end - digits);

    if (point < -3 || point > 16) {
        int exponent = point > 0 ? point - 1 : 1 - point;
        *out++ = *digits;
        if (count > 1) out = put(put_word(out, "."), digits + 1, (size_t)count - 1);
        out = put_zeros(put_word(out, point > 0 ? "e+" : "e-"), exponent < 10);
        return put_unsigned(out, (uint64_t)exponent);
    }
    if (point <= 0) return put(put_zeros(put_word(out, "0."), -point), digits, (size_t)count);
    if (point >= count)
        return put_word(put_zeros(put(out, digits, (size_t)count), point - count), ".0");
    out = put_word(put(out, digits, (size_t)point), ".");
    return put(out, digits + point, (size_t)(count - point));
}

static char *put_float(char *out, double value, DType dtype, Digits digits) {
    /* Their own shortest digits would mislead a reader of wider floats: 450 for f8e4m3's 448. */
    if (dtype_standard(dtype) != dtype) dtype = DT_F64;
    if (isnan(value)) return put_word(out, "nan");
    if (signbit(value)) *out++ = '-';
    value = fabs(value);
    if (isinf(value)) return put_word(out, "inf");
    if (digits == DIGITS_SIX) return out + snprintf(out, NUMBER_TEXT_MAX / 4, "%g", value);
    return value == 0 ? put_word(out, "0.0") : put_decimal(out, shortest(value, &dtypes[dtype]));
}

size_t number_text(char *out, DType dtype, const void *element, Digits digits) {
    Scalar s = scalar_load(dtype, element);
    char *end = out;
    switch (dtype_kind(dtype)) {
    case KIND_BOOL: end = put_word(out, s.u8 ? "true" : "false"); break;
    case KIND_UNSIGNED: end = put_unsigned(out, (uint64_t)scalar_to_int(dtype, s)); break;
    case KIND_SIGNED: end = put_signed(out, scalar_to_int(dtype, s)); break;
    case KIND_FLOAT: end = put_float(out, scalar_to_double(dtype, s), dtype, digits); break;
    case KIND_COMPLEX: {
        double imag = scalar_imag(dtype, s);
        end = put_float(out, scalar_to_double(dtype, s), dtype, digits);
        if (isnan(imag) || !signbit(imag)) *end++ = '+';
        end = put_word(put_float(end, imag, dtype, digits), "j");
        break;
    }
    }
    *end = '\0';
    return (size_t)(end - out);
}
