/* sparse.h: what the two kinds of sparse product share. tensor/sparse.h says what they compute.
 * Both wait on memory, so they fetch ahead, and one instruction set serves. */
#pragma once

#include <string.h>

#include "base/inline.h"
#include "base/threads.h"
#include "device/cpu/routines.h"
#include "tensor/sparse.h"

typedef struct {
    const int64_t *starts;
    const int32_t *indices;
    const void *data;
    int64_t count, entries;
} Lines;

static inline Lines lines_of(const Work *work, int starts, int indices, int64_t item) {
    return (Lines){work_item(work, &work->in[starts], item),
                   work_item(work, &work->in[indices], item),
                   .count = array_size(&work->in[starts], -1) - 1,
                   .entries = array_size(&work->in[indices], -1)};
}

/* The first line of one of so many shares, which have about equal sums of entries and lines. */
static inline int64_t first_of_share(const Lines *lines, int64_t share, int64_t shares) {
    int64_t goal = divide_up(lines->entries + lines->count, shares) * share, low = 0;
    for (int64_t high = lines->count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (lines->starts[middle] + middle < goal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

typedef float _Complex Complex64;
typedef double _Complex Complex128;

/* The schoolbook product, as in NumPy; C's own calls a routine that recovers infinities. */
#define DEFINE_COMPLEX_TIMES(name, Complex)                             \
    ALWAYS_INLINE Complex name(Complex a, Complex b) {                  \
        Complex z;                                                      \
        __real__ z = __real__ a * __real__ b - __imag__ a * __imag__ b; \
        __imag__ z = __real__ a * __imag__ b + __imag__ a * __real__ b; \
        return z;                                                       \
    }
DEFINE_COMPLEX_TIMES(times_c64, Complex64)
DEFINE_COMPLEX_TIMES(times_c128, Complex128)
ALWAYS_INLINE float times_f32(float a, float b) { return a * b; }
ALWAYS_INLINE double times_f64(double a, double b) { return a * b; }
ALWAYS_INLINE uint64_t times_i64(uint64_t a, uint64_t b) { return a * b; }

/* Initialises a table by dtype, with what sparse_types.inc has made of `name`. */
#define BY_DTYPE(name)                                                       \
    {                                                                        \
        [DT_F32] = name##_f32, [DT_F64] = name##_f64, [DT_C64] = name##_c64, \
        [DT_C128] = name##_c128, [DT_I64] = name##_i64                       \
    }
