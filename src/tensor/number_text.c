/* The shortest digits come from Giulietti's Schubfach method: scale the value and the two ends of
 * its rounding interval by one power of ten, then pick the roundest integer between the ends.
 * Only the width of the interval depends on the type, so one routine serves every float. */
#include "tensor/number_text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tensor/powers.h"

typedef struct {
    uint64_t digits;
    int exponent; /* of ten */
} Decimal;

/* factor * n / 2^128, made odd if it is not whole, which keeps comparisons with it exact. */
static uint64_t scale(Wide factor, uint64_t n) {
    Wide product = wide_product(factor, n);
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

    /* Real data makes each of these tests a coin toss, so none is a branch. */
    uint64_t whole = quarters / 4, tens = whole / 10;
    bool ten_down = low <= 40 * tens, ten_up = 40 * tens + 40 <= high;
    bool down = low <= 4 * whole, up = 4 * whole + 4 <= high;
    bool nearer_up = quarters + (whole & 1) > 4 * whole + 2;
    uint64_t fine = whole + ((up & !down) | ((up == down) & nearer_up));
    uint64_t coarse_will_do = -(uint64_t)((tens != 0) & (ten_down != ten_up));
    return (Decimal){fine ^ ((fine ^ 10 * (tens + ten_up)) & coarse_will_do), exponent};
}

static char *put_word(char *out, const char *word) {
    size_t length = strlen(word);
    return (char *)memcpy(out, word, length + 1) + length;
}

/* Digits are moved in whole words, so what follows the text is written over. */

enum { EIGHT_DIGITS = 100000000, MOST_DIGITS = 17 };
static const uint64_t ZEROS = 0x3030303030303030;

/* The values of the eight digits of `n`, the first in the lowest byte. */
static inline uint64_t spread(uint64_t n) {
    uint64_t fours = n / 10000 | n % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x7f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

static char *put_digits(char *out, uint64_t values, int count) {
    values |= ZEROS;
    return (char *)memcpy(out, &values, sizeof values) + count;
}

static char *put_unsigned(char *out, uint64_t n) {
    if (n >= EIGHT_DIGITS)
        return put_digits(put_unsigned(out, n / EIGHT_DIGITS), spread(n % EIGHT_DIGITS), 8);
    uint64_t values = spread(n);
    int zeros = __builtin_ctzll(values | 1ULL << 56) / 8;
    return put_digits(out, values >> 8 * zeros, 8 - zeros);
}

static char *put_sign(char *out, bool negative) {
    *out = '-';
    return out + negative;
}

static char *put_signed(char *out, int64_t n) {
    uint64_t sign = (uint64_t)(n >> 63);
    return put_unsigned(put_sign(out, n < 0), ((uint64_t)n ^ sign) - sign);
}

static int count_digits(uint64_t n) {
    int fewest = (64 - __builtin_clzll(n)) * 1233 >> 12;
    return fewest + (n >= whole_powers[fewest]);
}

/* Of eight spread digits, how many there are up to the last that is not 0. */
static int count_significant(uint64_t values) {
    return (70 - __builtin_clzll(values << 1 | 1)) / 8;
}

static void put_sixteen(char *out, Wide values) {
    put_digits(put_digits(out, (uint64_t)values, 8), (uint64_t)(values >> 64), 8);
}

/* As Python's repr: positional from 1e-4 up to 1e16, and never like an integer. */
static char *put_decimal(char *out, Decimal decimal) {
    int length = count_digits(decimal.digits), point = length + decimal.exponent;
    uint64_t n = decimal.digits * whole_powers[MOST_DIGITS - length], sixteen = n / 10;
    uint64_t front = spread(sixteen / EIGHT_DIGITS), back = spread(sixteen % EIGHT_DIGITS);
    uint64_t last = n % 10;
    int count = 8 * (back != 0) + count_significant(back ? back : front);
    count += (MOST_DIGITS - count) * (last != 0);

    bool scientific = point < -3 || point > 16;
    int whole = scientific ? 1 : point * (point > 0),
        zeros = scientific ? 0 : (1 - point) * (point < 1);
    int dot = whole + !whole;
    Wide values = (Wide)back << 64 | front;
    put_sixteen(out, values & -(Wide)(whole > 0));
    put_sixteen(out + zeros + whole + 1, values >> 8 * (whole % 16));
    out[zeros + MOST_DIGITS] = (char)('0' + last);
    out[dot] = '.';
    if (!scientific) return out + 1 + (zeros + count > dot ? zeros + count : dot + 1);

    int exponent = point > 0 ? point - 1 : 1 - point;
    out += count + (count > 1);
    memcpy(out, point > 0 ? "e+0" : "e-0", sizeof "e+0");
    return put_unsigned(out + 2 + (exponent < 10), (uint64_t)exponent);
}

/* Measurements mostly have a few decimals. No other number of up to 15 digits is the same double,
 * so one that reads back is the shortest. NULL if there is none. */
static char *put_few_decimals(char *out, double value) {
    enum { MILLION = 1000000 };
    if (value < 1e-4 || value >= 1e9) return NULL;
    int64_t millionths = (int64_t)(value * MILLION + 0.5);
    if ((double)millionths / MILLION != value) return NULL;
    uint64_t fraction = spread((uint64_t)millionths % MILLION * 100);
    out = put_unsigned(out, (uint64_t)millionths / MILLION);
    *out = '.';
    return put_digits(out + 1, fraction, count_significant(fraction | 1));
}

static char *put_float(char *out, double value, DType dtype, Digits digits) {
    /* Their own shortest digits would mislead a reader of wider floats: 450 for f8e4m3's 448. */
    if (dtype_standard(dtype) != dtype) dtype = DT_F64;
    if (isnan(value)) return put_word(out, "nan");
    out = put_sign(out, signbit(value));
    value = fabs(value);
    if (isinf(value)) return put_word(out, "inf");
    if (digits == DIGITS_SIX) return out + snprintf(out, NUMBER_TEXT_MAX / 4, "%g", value);
    char *end = dtype == DT_F64 ? put_few_decimals(out, value) : NULL;
    if (end) return end;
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

/* The commonest types skip the trip through a Scalar. */
char *number_put(char *out, DType dtype, const void *element) {
    Scalar s;
    switch (dtype) {
    case DT_U8: return put_unsigned(out, *(const uint8_t *)element);
    case DT_I32: memcpy(&s, element, sizeof s.i32); return put_signed(out, s.i32);
    case DT_I64: memcpy(&s, element, sizeof s.i64); return put_signed(out, s.i64);
    case DT_F32:
        memcpy(&s, element, sizeof s.f32);
        return put_float(out, s.f32, dtype, DIGITS_EXACT);
    case DT_F64:
        memcpy(&s, element, sizeof s.f64);
        return put_float(out, s.f64, dtype, DIGITS_EXACT);
    default: return out + number_text(out, dtype, element, DIGITS_EXACT);
    }
}
