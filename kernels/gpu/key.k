/* key.k: the keys of tensor/order.h, with the zeros tied. The first words are a Coding. */
#define ELEMENT_SIZE P(0)
#define NAN_KEY P(3)
#define KEY_AT(elements, i) \
    key_of_bits(bits_at(elements, i, ELEMENT_SIZE), ELEMENT_SIZE, P(1), P(2), NAN_KEY)

FUNCTION i64 bits_at(GLOBAL const u8 *elements, i64 i, i64 size) {
    if (size == 4) return ((GLOBAL const i32 *)elements)[i];
    if (size == 8) return ((GLOBAL const i64 *)elements)[i];
    if (size == 2) return ((GLOBAL const i16 *)elements)[i];
    return (i8)elements[i];
}

FUNCTION i64 key_of_bits(i64 bits, i64 size, i64 flip, i64 infinity, i64 nan_key) {
    if (!infinity) return bits ^ flip;
    i64 magnitude = bits & (i64)(((u64)1 << (8 * size - 1)) - 1);
    return magnitude > infinity ? nan_key : (bits < 0 ? -magnitude : magnitude) ^ flip;
}
