/* The loops of sorting, on each instruction set: every length that a network takes, and then some.
 * The keys are known functions of their ranks, so no other sort is needed. */
#include <stdlib.h>

#include "check.h"
#include "device/cpu/cpu.h"
#include "device/cpu/order_loops.h"

enum { LONGEST = 3000 };
static const int64_t FENCE = 0x5a5a5a5a;

/* From the least key that there is to nearly the greatest, with `copies` of each. */
static int64_t key_of_rank(int size, int64_t rank, int64_t n, int64_t copies) {
    uint64_t half = (uint64_t)1 << (8 * size - 1),
             step = (2 * half - 1) / (uint64_t)(n / copies + 1);
    return (int64_t)((uint64_t)(rank / copies) * step - half);
}

static void shuffle_into(void *keys, int size, int64_t n, int64_t copies) {
    static uint64_t random;
    for (int64_t i = 0; i < n; i++) {
        random = random * 6364136223846793005U + 1;
        int64_t other = (int64_t)(random >> 33) % (i + 1);
        set_signed_item(keys, i, size, signed_item(keys, other, size));
        set_signed_item(keys, other, size, key_of_rank(size, i, n, copies));
    }
    set_signed_item(keys, n, size, FENCE);
}

static bool loops_agree(int size, int64_t n, int64_t copies) {
    static int64_t keys[LONGEST + GROUP], counts[LONGEST];
    static int32_t places[LONGEST];
    const OrderLoops *order = order_loops(size);
    int64_t rank = n / 3, key = key_of_rank(size, rank, n, copies), below = rank / copies * copies;

    shuffle_into(keys, size, n, copies);
    bool ok = order->sift(places, keys, (int)n, (KeyRange){key, key}) == min_i64(copies, n - below);
    ok &= signed_item(keys, places[0], size) == key && order->split(keys, n, key) == below;
    order->sort(keys, 1, n, (Wanted){&rank, 1, 0});
    ok &= signed_item(keys, rank, size) == key;

    order->sort(keys, 1, n, (Wanted){0});
    order->search(counts, keys, n, keys, (int)n, false);
    for (int64_t i = 0; i < n; i++)
        ok &= signed_item(keys, i, size) == key_of_rank(size, i, n, copies) &&
              counts[i] == i / copies * copies;
    return ok && signed_item(keys, n, size) == FENCE;
}

int main(void) {
    for (int i = 0; cpu_isa_name(i); i++) {
        if (setenv("TNS_ISA", cpu_isa_name(i), true) || !cpu_open(&(Ctx){0})) return 1;
        for (int size = 4; size <= 8; size *= 2)
            for (int64_t n = 1; n < LONGEST; n += n < 300 ? 1 : 211)
                CHECK(loops_agree(size, n, 1) && loops_agree(size, n, n / 3 + 1),
                      "%s: %d keys of %d bytes", cpu_isa_name(i), (int)n, size);
    }
    return check_report();
}
