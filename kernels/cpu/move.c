/* move.c: loops that move elements without looking at them, one set for each element size. */
#include <stdlib.h>

#include "kernels/cpu/isa.h"

#define UNROLL _Pragma("GCC unroll 16")

#if defined(__clang__) || __GNUC__ >= 12
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (__typeof__(a)){__VA_ARGS__})
#endif

/* The loop's arrays do not overlap. Unlike SIMD, this leaves its pointers in registers. */
#ifdef __clang__
#define APART _Pragma("clang loop vectorize(assume_safety)")
#else
#define APART _Pragma("GCC ivdep")
#endif

enum { SHORT_ROW = 8, MOST_FIELDS = 4 };

/* memcpy, without the call for rows of a few vectors. The last vector overlaps the one before. */
INLINE void copy_bytes(char *to, const char *from, size_t size) {
    enum { CHUNK = 32, LONG_ROW = 1024 };
    if (size < CHUNK || size > LONG_ROW) {
        memcpy(to, from, size);
        return;
    }
    for (size_t at = 0; at + CHUNK < size; at += CHUNK) {
        memcpy(to + at, from + at, CHUNK);
        __asm__(""); /* or the compiler makes this loop a call again */
    }
    memcpy(to + size - CHUNK, from + size - CHUNK, CHUNK);
}

#define DT U8
#define ZIP_LOW 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define ZIP_HIGH 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#include "kernels/cpu/move.inc"

#define DT U16
#define ZIP_LOW 0, 8, 1, 9, 2, 10, 3, 11
#define ZIP_HIGH 4, 12, 5, 13, 6, 14, 7, 15
#include "kernels/cpu/move.inc"

#define DT U32
#define ZIP_LOW 0, 4, 1, 5
#define ZIP_HIGH 2, 6, 3, 7
#include "kernels/cpu/move.inc"

#define DT U64
#define ZIP_LOW 0, 2
#define ZIP_HIGH 1, 3
#include "kernels/cpu/move.inc"

typedef uint64_t TypeU128 __attribute__((vector_size(16)));
#define DT U128
#include "kernels/cpu/move.inc"

INLINE bool locate_each(int64_t *restrict offsets, const char *indices, int64_t count, int64_t size,
                        int64_t stride) {
    uint64_t strays = 0; /* in its top bit */
    for (int64_t i = 0; i < count; i++) {
        uint64_t place;
        memcpy(&place, indices + i * (int64_t)sizeof place, sizeof place);
        place += -(place >> 63) & (uint64_t)size;
        strays |= place | ((uint64_t)size - 1 - place);
        offsets[i] = (int64_t)((uint64_t)offsets[i] + place * (uint64_t)stride);
    }
    return !(strays >> 63);
}

/* Before AVX-512, a product of 64 bits takes more instructions than all the rest. */
static bool locate(int64_t *offsets, const char *indices, int64_t count, int64_t size,
                   int64_t stride) {
    return stride == 1 ? locate_each(offsets, indices, count, size, 1)
                       : locate_each(offsets, indices, count, size, stride);
}

INSTALL(move) {
    table->locate = locate;
    const Mover *const movers[] = {&mover_U8, &mover_U16, &mover_U32, &mover_U64, &mover_U128};
    memcpy(table->move, movers, sizeof movers);
}
