/* powers.h: powers of ten, for turning numbers into text and back. Safe on any thread. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

__extension__ typedef unsigned __int128 Wide;

enum { MIN_POWER = -327, MAX_POWER = 324, MAX_WHOLE_POWER = 19 };

extern const uint64_t whole_powers[MAX_WHOLE_POWER + 1];

/* It fills as it is used. Threads that race store the same bits. */
extern _Atomic uint64_t power_table[MAX_POWER - MIN_POWER + 1][2];
Wide power_work_out(int power);

/* The first 128 bits of 10^power, rounded up. */
static inline Wide power_of_ten(int power) {
    _Atomic uint64_t *entry = power_table[power - MIN_POWER];
    uint64_t high = atomic_load_explicit(&entry[1], memory_order_acquire);
    if (!high) return power_work_out(power);
    return (Wide)high << 64 | atomic_load_explicit(&entry[0], memory_order_relaxed);
}

static inline int floor_log2_pow10(int power) { return (power * 1741647) >> 19; }

/* factor * n / 2^64, rounded down. */
static inline Wide wide_product(Wide factor, uint64_t n) {
    return (factor >> 64) * n + ((Wide)(uint64_t)factor * n >> 64);
}
