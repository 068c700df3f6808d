/* blocked.h: float products in which each element is used many times, so that arithmetic is the
 * limit. A panel of b is packed in strips, and stays in the second-level cache while the rows of a
 * pass by. The order of each sum depends on its length alone, so threads never change a bit. */
#pragma once

#include "device/cpu/loops.h"

typedef struct BlockedLoops {
    int rows, columns; /* of the block of sums that stays in registers */
    /* c = a @ b, or c += a @ b. The rows of a and c are dense. b is strips of k dense rows of
     * `columns` elements, one after another. */
    void (*multiply)(Plane c, Plane a, const char *b, int m, int k, int n, bool accumulate);
} BlockedLoops;
