#include "device/cpu/hunt.h"

static int64_t slot_count(const Hunt *hunt) { return (int64_t)1 << hunt->slot_bits; }

static bool lists_keys(const Hunt *hunt) { return hunt->count <= slot_count(hunt); }

/* A slice is 2 ** this keys wide. */
static int slice_bits(const Hunt *hunt) {
    int bits = 64 - __builtin_clzll((uint64_t)hunt->range.high - (uint64_t)hunt->range.low);
    return bits > hunt->slot_bits ? bits - hunt->slot_bits : 0;
}

/* Any two ranges are the same, or lie apart. */
void hunts_begin(Hunt *hunts, int64_t count) {
    for (Hunt *hunt = hunts; hunt < hunts + count; hunt++) {
        hunt->leader = hunt_is_over(hunt) ? NULL : hunts;
        while (hunt->leader && hunt->leader->range.low != hunt->range.low) hunt->leader++;
        if (hunt->leader != hunt) continue;
        hunt->seen = NO_KEYS;
        hunt->listed = 0;
        memset(hunt->slots, 0, (size_t)slot_count(hunt) * sizeof *hunt->slots);
    }
}

static void show(Hunt *hunt, const OrderLoops *order, const void *keys, int n) {
    int32_t places[HUNT_STRETCH];
    int count = order->sift(places, keys, n, hunt->range), shift = slice_bits(hunt);
    int size = order->key_size;
    int64_t *slots = hunt->slots;
    if (lists_keys(hunt)) { /* there would be too many if a file changed between readings */
        for (int i = 0; i < count && hunt->listed < hunt->count; i++)
            slots[hunt->listed++] = signed_item(keys, places[i], size);
        return;
    }
    KeyRange seen = hunt->seen;
    uint64_t low = (uint64_t)hunt->range.low;
    for (int i = 0; i < count; i++) {
        int64_t key = signed_item(keys, places[i], size);
        slots[((uint64_t)key - low) >> shift]++;
        seen = range_joined(seen, (KeyRange){key, key});
    }
    hunt->seen = seen;
}

unsigned hunts_show(Hunt *hunts, int64_t count, const Lines *lines, Tile stretch) {
    _Alignas(64) int64_t keys[HUNT_STRETCH], stage[HUNT_STRETCH / 4];
    unsigned saw = lines_read(lines, stretch, keys, (char *)stage);
    for (Hunt *hunt = hunts; hunt < hunts + count; hunt++)
        if (hunt->leader == hunt) show(hunt, lines->loops, keys, stretch.columns);
    return saw;
}

static void narrow(Hunt *hunt) {
    const Hunt *leader = hunt->leader;
    int shift = slice_bits(hunt);
    int64_t slice = 0;
    while (slice < slot_count(hunt) && hunt->rank >= leader->slots[slice])
        hunt->rank -= leader->slots[slice++];
    if (slice == slot_count(hunt)) { /* a file has changed */
        hunt->range.high = hunt->range.low;
        return;
    }
    uint64_t low = (uint64_t)hunt->range.low + ((uint64_t)slice << shift);
    uint64_t width = ((uint64_t)1 << shift) - 1, left = (uint64_t)leader->seen.high - low;
    hunt->count = leader->slots[slice];
    hunt->range = (KeyRange){max_i64((int64_t)low, leader->seen.low),
                             (int64_t)(low + (width < left ? width : left))};
}

void hunts_end(Hunt *hunts, int64_t count) {
    for (Hunt *hunt = hunts; hunt < hunts + count; hunt++) {
        if (!hunt->leader) continue;
        if (!lists_keys(hunt)) {
            narrow(hunt);
            continue;
        }
        if (hunt->leader == hunt) order_loops(8)->sort(hunt->slots, 1, hunt->count, (Wanted){0});
        hunt->range.low = hunt->range.high = hunt->leader->slots[hunt->rank];
    }
}
