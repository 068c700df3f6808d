/* engine.h: what the tests of the engine share. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "check.h"
#include "device/cpu/cpu.h"
#include "plan/engine.h"
#include "tensor/node.h"

typedef struct {
    uint64_t state;
} Random;

/* SplitMix64. */
static inline uint64_t random_bits(Random *r) {
    uint64_t z = r->state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static inline int64_t random_below(Random *r, int64_t n) {
    return (int64_t)(random_bits(r) % (uint64_t)n);
}

static inline double random_unit(Random *r) { return (double)(random_bits(r) >> 11) * 0x1p-53; }

#define RANDOM_OF(r, array) ((array)[random_below(r, COUNT_OF(array))])

/* Small integers, or floats in (-2, 2). */
static inline Tensor *random_tensor(Ctx *c, Random *r, DType dtype, const Shape *shape) {
    void *elements;
    Tensor *t = tensor_new(c, dtype, shape, &elements);
    size_t size = dtype_size(dtype);
    for (int64_t i = 0; t && i < t->size; i++) {
        Scalar value =
            dtype_is_inexact(dtype)
                ? scalar_from_complex(dtype, 4 * random_unit(r) - 2, random_unit(r))
                : scalar_from_int(dtype,
                                  random_below(r, dtype_kind(dtype) == KIND_BOOL ? 2 : 40) - 1);
        memcpy((char *)elements + (size_t)i * size, &value, size);
    }
    return t;
}

static inline Scalar element_at(const Tensor *t, const void *elements, int64_t index) {
    return scalar_load(t->dtype, (const char *)elements + (size_t)index * dtype_size(t->dtype));
}

/* Equal bits, except that one NaN is as good as another. */
static inline bool same_scalar(DType dtype, Scalar a, Scalar b) {
    if (memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0) return true;
    double x = scalar_to_double(dtype, a) + scalar_imag(dtype, a) * 0;
    double y = scalar_to_double(dtype, b) + scalar_imag(dtype, b) * 0;
    return x != x && y != y;
}

/* The index of the first element that differs, or -1. */
static inline int64_t first_difference(Ctx *c, Tensor *a, Tensor *b) {
    if (!tensor_elements(c, a) || !tensor_elements(c, b)) return 0;
    if (a->dtype != b->dtype || a->size != b->size) return 0;
    const void *x = tensor_elements(c, a), *y = tensor_elements(c, b);
    if (memcmp(x, y, node_bytes(a)) == 0) return -1;
    for (int64_t i = 0; i < a->size; i++)
        if (!same_scalar(a->dtype, element_at(a, x, i), element_at(b, y, i))) return i;
    return -1;
}

/* Runs `test` for each instruction set that this machine has, or for the one that TNS_ISA names,
 * and checks for leaks. */
static inline void for_each_isa(void (*test)(Ctx *c, const char *isa)) {
    char only[16];
    snprintf(only, sizeof only, "%s", getenv("TNS_ISA") ? getenv("TNS_ISA") : "");
    for (int i = 0; cpu_isa_name(i); i++) {
        if (*only && strcmp(only, cpu_isa_name(i)) != 0) continue;
        Ctx c = {0};
        long live = mem_live_blocks();
        setenv("TNS_ISA", cpu_isa_name(i), 1);
        if (CHECK(engine_start(&c, NULL), "%s", c.error.message)) test(&c, cpu_isa_name(i));
        engine_stop(&c);
        CHECK(mem_live_blocks() == live, "%ld blocks leaked", mem_live_blocks() - live);
    }
    setenv("TNS_ISA", only, 1);
}
