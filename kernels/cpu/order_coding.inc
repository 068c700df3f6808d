/* order_coding.inc: between elements, seen as the signed type DT, and keys of the type KEY. These
 * are key_of_bits and bits_of_key without branches. */
#define Key PASTE(Type, KEY)
#define SIGN ((T)(UINT64_MAX << (8 * sizeof(T) - 1)))
#define SPREAD_SIGN(key) ((key) >> (8 * sizeof(Key) - 1))

static unsigned K(encode)(void *to, const void *from, int64_t n, const Coding *coding) {
    Key *keys = to, flip = (Key)coding->flip, infinity = (Key)coding->infinity;
    const T *elements = from;
    if (sizeof(T) == 1 || !infinity) {
        SIMD for (int64_t i = 0; i < n; i++) keys[i] = elements[i] ^ flip;
        return 0;
    }
    Key nan_key = (Key)coding->nan_key, tie = coding->ties_zeros, least = 0, largest = 0;
#pragma omp simd reduction(min : least) reduction(max : largest)
    for (int64_t i = 0; i < n; i++) {
        Key bits = elements[i], magnitude = bits & ~(Key)SIGN, sign = SPREAD_SIGN(bits);
        keys[i] = magnitude > infinity ? nan_key : ((magnitude ^ sign) + (sign & tie)) ^ flip;
        least = bits < least ? bits : least;
        largest = magnitude > largest ? magnitude : largest;
    }
    return (largest > infinity ? SAW_NAN : 0) | (least == SIGN ? SAW_MINUS_ZERO : 0);
}

static void K(decode)(void *to, const void *from, int64_t n, const Coding *coding) {
    const Key *keys = from, flip = (Key)coding->flip;
    T *elements = to;
    if (sizeof(T) == 1 || !coding->infinity) {
        SIMD for (int64_t i = 0; i < n; i++) elements[i] = (T)(keys[i] ^ flip);
        return;
    }
    Key nan_key = (Key)coding->nan_key, nan = (Key)coding_nan(coding);
    SIMD for (int64_t i = 0; i < n; i++) {
        Key key = keys[i] ^ flip;
        elements[i] = (T)(keys[i] == nan_key ? nan : key ^ (SPREAD_SIGN(key) & ~(Key)SIGN));
    }
}

static void K(copy_zeros)(void *to, int64_t count, const void *from, int64_t stride) {
    const T *elements = from;
    for (int64_t found = 0, at = 0; found < count; at += stride) {
        ((T *)to)[found] = elements[at];
        found += !(elements[at] & ~SIGN);
    }
}

static const OrderLoops K(order) = {sizeof(Key),        K(encode),          K(decode),
                                    K(copy_zeros),      PASTE(sort_, KEY),  PASTE(split_, KEY),
                                    PASTE(range_, KEY), PASTE(sift_, KEY),  PASTE(tag_, KEY),
                                    untag_I64,          PASTE(search_, KEY)};

#undef SPREAD_SIGN
#undef SIGN
#undef Key
#undef KEY
#undef DT
