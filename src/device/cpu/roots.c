#include "device/cpu/roots.h"

#include <math.h>

#include "base/memory.h"

/* Whole quarter turns are taken out first, and are exact. */
static Factor computed(int64_t power, int64_t order, int sign) {
    int64_t quarters = (8 * power + order) / (2 * order);
    double angle = M_PI_2 * ((double)(4 * power - quarters * order) / (double)order);
    Factor f = {cos(angle), sin(angle)};
    while (quarters--) f = (Factor){-f.im, f.re};
    return (Factor){f.re, sign * f.im};
}

bool roots_make(Ctx *c, Roots *roots, int64_t order, int sign) {
    int shift = (64 - __builtin_clzll((uint64_t)order)) / 2;
    int64_t fine = (int64_t)1 << shift, coarse = divide_up(order, fine);
    Factor *table = mem_alloc(c, (size_t)(fine + coarse) * sizeof *table);
    if (!table) return false;
    *roots = (Roots){shift, table, table + fine};
    for (int64_t i = 0; i < fine; i++) roots->fine[i] = computed(i, order, sign);
    for (int64_t i = 0; i < coarse; i++) roots->coarse[i] = computed(i * fine, order, sign);
    return true;
}

void roots_free(Roots *roots) { mem_free(roots->fine); }
