#include "tensor/powers.h"

#include <stdbool.h>

enum { LIMBS = 16 };

const uint64_t whole_powers[] = {(uint64_t)1e0,  (uint64_t)1e1,  (uint64_t)1e2,  (uint64_t)1e3,
                                 (uint64_t)1e4,  (uint64_t)1e5,  (uint64_t)1e6,  (uint64_t)1e7,
                                 (uint64_t)1e8,  (uint64_t)1e9,  (uint64_t)1e10, (uint64_t)1e11,
                                 (uint64_t)1e12, (uint64_t)1e13, (uint64_t)1e14, (uint64_t)1e15,
                                 (uint64_t)1e16, (uint64_t)1e17, (uint64_t)1e18, (uint64_t)1e19};

_Atomic uint64_t power_table[MAX_POWER - MIN_POWER + 1][2];

/* The bits are those of 5^power, which is worked out in full: from the low end of 1,024 bits if it
 * is whole, and from the high end if it is not. */
Wide power_work_out(int power) {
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
    bits += !exact;
    _Atomic uint64_t *entry = power_table[power - MIN_POWER];
    atomic_store_explicit(&entry[0], (uint64_t)bits, memory_order_relaxed);
    atomic_store_explicit(&entry[1], (uint64_t)(bits >> 64), memory_order_release);
    return bits;
}
