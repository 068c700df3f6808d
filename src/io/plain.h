/* plain.h: the quick way to read a number that is written as nearly all are: a minus, up to 19
 * digits with a decimal mark, and an exponent. What it declines is left to numeral.h. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/inline.h"
#include "tensor/powers.h"

enum {
    PLAIN_REACH = 96, /* plain_scan looks at fewer bytes than this, wherever the text ends */
    NO_MARK = -1,
};

typedef struct {
    uint64_t digits;
    int64_t exponent;
    bool negative, integer;
} Plain;

/* The values of eight digits, the first in the lowest byte, as one number. */
static inline uint64_t plain_join(uint64_t values) {
    values = (values * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ff;
    values = (values * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffff;
    return values * (1 + (10000ULL << 32)) >> 32;
}

static inline uint64_t plain_load(const char *at) {
    uint64_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes ^ 0x3030303030303030;
}

/* The top bit of the first byte that is no digit is the lowest bit set, if there is such a byte. */
static inline uint64_t plain_others(uint64_t values) {
    return ((values + 0x7676767676767676) | values) & 0x8080808080808080;
}

/* Appends up to 24 digits to `sum`, eight at a time, and gives their end. `values` stands for the
 * first eight bytes. */
ALWAYS_INLINE const char *plain_digits(const char *at, uint64_t values, uint64_t *sum) {
#pragma GCC unroll 3
    for (int words = 0; words < 3; words++, at += 8, values = plain_load(at)) {
        uint64_t others = plain_others(values);
        if (others) {
            unsigned count = (unsigned)__builtin_ctzll(others) / 8;
            *sum = *sum * whole_powers[count] + plain_join(values << 8 << (56 - 8 * count));
            return at + count;
        }
        *sum = *sum * 100000000 + plain_join(values);
    }
    return at;
}

/* Gives the end of the number, or NULL. It is whole only if a separator comes next. */
ALWAYS_INLINE const char *plain_scan(const char *at, int mark, Plain *n) {
    *n = (Plain){.negative = *at == '-', .integer = true};
    const char *start = at + n->negative;
    uint64_t values = plain_load(start), others = plain_others(values);
    const char *point = start + (unsigned)__builtin_ctzll(others | 1ULL << 63) / 8;
    if ((unsigned char)*point == mark) {
        /* The digits before the mark move up over it, and one run takes them all. */
        uint64_t before = (others ^ (others - 1)) >> 8;
        at = plain_digits(start + 1, (values & before) | (plain_load(start + 1) & ~before),
                          &n->digits);
        n->integer = false;
    } else {
        at = point = plain_digits(start, values, &n->digits);
        n->integer = (unsigned char)*point != mark;
        if (!n->integer) at = plain_digits(point + 1, plain_load(point + 1), &n->digits);
    }
    if (!n->integer && !(n->exponent = point + 1 - at)) return NULL;
    int64_t count = at - start - !n->integer;
    if (!count) return NULL;
    for (; count > MAX_WHOLE_POWER; count -= *start++ == '0')
        if (*start > '0') return NULL;
    if ((*at | 0x20) != 'e') return at;

    int64_t sign = at[1] == '-' ? -1 : 1, power = 0;
    start = at + 1 + ((at[1] == '-') | (at[1] == '+'));
    for (at = start; at < start + 3 && (unsigned)(*at - '0') < 10; at++)
        power = power * 10 + (*at - '0');
    n->integer = false;
    n->exponent += sign * power;
    return at > start ? at : NULL;
}

/* digits * 10^exponent, correctly rounded, after Eisel and Lemire. The product is off by less than
 * its last place, so only one that falls on a tie is in doubt. False for that, and for what is no
 * normal double. */
ALWAYS_INLINE bool plain_round(uint64_t digits, int64_t exponent, double *value) {
    /* One division of exact numbers. Longer ones would do, but 16 and 17 digits come mixed. */
    if (digits < 1ULL << 44 && exponent <= 0 && exponent > -MAX_WHOLE_POWER) {
        *value = (double)(int64_t)digits / (double)(int64_t)whole_powers[-exponent];
        return true;
    }
    if (!digits || !exponent) {
        *value = (double)digits;
        return true;
    }
    if (exponent < MIN_POWER || exponent > MAX_POWER) return false;
    int shift = __builtin_clzll(digits);
    Wide product = wide_product(power_of_ten((int)exponent), digits << shift);
    uint64_t top = (uint64_t)(product >> 64);
    int carry = (int)(top >> 63), biased = 1086 + floor_log2_pow10((int)exponent) + carry - shift;
    bool tie = !(uint64_t)product && top << (54 - carry) == 1ULL << 63;
    uint64_t bits = ((uint64_t)(biased - 1) << 52) + ((top >> (9 + carry)) + 1) / 2;
    memcpy(value, &bits, sizeof bits);
    return !tie && biased > 0 && biased < 2047;
}

/* The bits of `n` as a double. */
ALWAYS_INLINE bool plain_real(const Plain *n, uint64_t *bits) {
    double value;
    if (!plain_round(n->digits, n->exponent, &value)) return false;
    memcpy(bits, &value, sizeof value);
    *bits |= (uint64_t)n->negative << 63;
    return true;
}
