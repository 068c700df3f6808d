/* order.h: the routines that put a line of numbers in order, and the keys that they go by.
 *
 *   sort       x[n] -> [n]               Stable. Its setting is a Sense.
 *   argsort    x[n] -> i64[n]            The places that those came from.
 *   topk       x[n] -> i64[2, k]         The first k of both: each value's bits, and its place.
 *   partition  x[n], i64[m] -> [n]       Ascending, but only the ranks given need be in place.
 *   select     x[n], i64[m] -> [m]       The elements of those ranks. If its setting is true, a NaN
 *                                        in the line makes all of them NaN.
 *   search     sorted[n], x[m] -> i64[m] How many are less than each; with its setting, or equal.
 *
 * The dtype is bool, an integer of whole bytes, or a float of 16 bits or more. Each element has a
 * signed integer key that rises in the order wanted, so one sort serves them all, and no device's
 * way with NaN or subnormals matters. All NaNs have one key, and may come out as the usual NaN. */
#pragma once

#include <string.h>

#include "tensor/dtype.h"

/* NaN comes last, except in GREATEST_FIRST. */
typedef enum { ASCENDING, DESCENDING, GREATEST_FIRST } Sense;

typedef struct {
    int size;         /* of an element. Its key fits in as many bytes */
    int64_t flip;     /* the bits to invert, last of all */
    int64_t infinity; /* its bits; 0 unless this is a float */
    int64_t nan_key;
    bool ties_zeros; /* -0.0 has the key of 0.0, so keys cannot be turned back into elements */
} Coding;

static inline int64_t coding_sign(const Coding *coding) {
    return (int64_t)(UINT64_MAX << (8 * coding->size - 1));
}

static inline int64_t coding_nan(const Coding *coding) {
    return coding->infinity | coding->infinity >> 1;
}

static inline Coding coding_of(DType dtype, Sense sense, bool ties_zeros) {
    const DTypeInfo *info = &dtypes[dtype];
    Coding coding = {(int)dtype_size(dtype), sense == ASCENDING ? 0 : -1, .ties_zeros = ties_zeros};
    if (info->kind == KIND_UNSIGNED) coding.flip ^= coding_sign(&coding);
    if (info->kind == KIND_FLOAT)
        coding.infinity = (((int64_t)1 << info->exponent_bits) - 1) << (info->mantissa_bits - 1);
    coding.nan_key = sense == GREATEST_FIRST ? ~coding_nan(&coding) : coding_nan(&coding);
    return coding;
}

/* Item i of an array of signed integers, which need not be aligned. */
static inline int64_t signed_item(const void *items, int64_t i, int size) {
    const char *at = (const char *)items + i * size;
    Scalar s;
    switch (size) {
    case 1: return *(const int8_t *)at;
    case 2: return memcpy(&s, at, 2), s.i16;
    case 4: return memcpy(&s, at, 4), s.i32;
    default: return memcpy(&s, at, 8), s.i64;
    }
}

static inline void set_signed_item(void *items, int64_t i, int size, int64_t value) {
    switch (size) {
    case 1: ((int8_t *)items)[i] = (int8_t)value; break;
    case 2: ((int16_t *)items)[i] = (int16_t)value; break;
    case 4: ((int32_t *)items)[i] = (int32_t)value; break;
    default: ((int64_t *)items)[i] = value;
    }
}

/* `bits` are those of an element, with the sign extended. */
static inline int64_t key_of_bits(const Coding *coding, int64_t bits) {
    if (!coding->infinity) return bits ^ coding->flip;
    int64_t magnitude = bits & ~coding_sign(coding);
    if (magnitude > coding->infinity) return coding->nan_key;
    return (bits < 0 ? ~magnitude + coding->ties_zeros : magnitude) ^ coding->flip;
}

static inline int64_t bits_of_key(const Coding *coding, int64_t key) {
    if (coding->infinity && key == coding->nan_key) return coding_nan(coding);
    key ^= coding->flip;
    return coding->infinity && key < 0 ? key ^ ~coding_sign(coding) : key;
}

static inline int64_t key_at(const Coding *coding, const void *elements, int64_t i) {
    return key_of_bits(coding, signed_item(elements, i, coding->size));
}

static inline void set_element(const Coding *coding, void *elements, int64_t i, int64_t key) {
    set_signed_item(elements, i, coding->size, bits_of_key(coding, key));
}

/* How many of `n` sorted elements have a key below this one or, given `or_equal`, not above it. */
static inline int64_t count_before(const Coding *coding, const void *sorted, int64_t n, int64_t key,
                                   bool or_equal) {
    int64_t low = 0;
    while (low < n) {
        int64_t middle = low + (n - low) / 2, other = key_at(coding, sorted, middle);
        if (other < key || (or_equal && other == key)) {
            low = middle + 1;
        } else {
            n = middle;
        }
    }
    return low;
}
