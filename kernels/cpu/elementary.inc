/* elementary.inc: the recipes as loops, for one float type. Bits is the integer of its size. */
INLINE Bits K(bits)(T x) {
    Bits bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

INLINE T K(from_bits)(Bits bits) {
    T x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* One instruction each on x86, unless the compiler sees that the limit is a constant: it then
 * works out the clamped case apart, and blends. */
INLINE T K(at_most)(T x, T limit) { return NEGATED(-limit) < x ? NEGATED(-limit) : x; }
INLINE T K(at_least)(T x, T limit) { return NEGATED(-limit) > x ? NEGATED(-limit) : x; }

#include "device/cpu/recipes.inc"

#define DEFINE(name) DEFINE_LOOP(K(loop_##name), T, T, T, 1, false, K(name)(a))
EACH_RECIPE(DEFINE)

static void K(install)(Loops *table) {
#define ENTER(name) table->map[OP_##name][PASTE(DT_, DT)] = K(loop_##name);
    EACH_RECIPE(ENTER)
}

#undef DT
#undef M
#undef Bits
#undef BY_TYPE
