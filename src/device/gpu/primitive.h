/* primitive.h: what the kernels that are not generated have in common. Ranks, element sizes and
 * strides are among their words, so each is compiled once, or once for each type that it sums. */
#pragma once

#include "device/gpu/gpu.h"

static inline Array dense_line(Buffer *buffer, DType dtype, int64_t length) {
    return (Array){buffer, dtype, {{1, {length}}, {1}, 0}};
}

#define dispatch_words(d, ...) \
    dispatch_all(d, (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__})))
void dispatch_all(Dispatch *d, const int64_t *words, size_t count);

/* Some axes of a layout, for LOCATE: a rank of 1 or more, then each size and its stride. */
void dispatch_walk(Dispatch *d, const Layout *layout, Axes axes);

static inline void dispatch_whole_walk(Dispatch *d, const Array *array) {
    dispatch_walk(d, &array->layout, all_axes(array->layout.shape.rank));
}

/* A text that defines T as f32 or f64, and OF_BITS(word), which makes one. */
const char *float_definitions(DType dtype);

/* The kernel's source is kernels/gpu/primitive.k, and then each of `texts`, a list from TEXTS. */
#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})
bool dispatch_primitive(Dispatch *d, const char *const *texts, int64_t groups);

/* The same, with enough groups for a kernel that loops over so many items by THREAD_COUNT. */
bool dispatch_items(Dispatch *d, const char *const *texts, int64_t items);

/* A scan of a dense array, which `out` may be unless there is a carry. */
bool scan_array(Ctx *c, Gpu *gpu, Buffer *out, Fold fold, const Array *in, int axis, Carry *carry);

/* Fills `out` with array[outer axes, offsets, inner axes]. The i64 `offsets` stand for the `count`
 * axes from `axis` on. */
bool gather_offsets(Ctx *c, Gpu *gpu, Buffer *out, const Selection *from, const Array *offsets);

/* The stable order of each line of dense i64 keys, as u32 places. Only the first `wanted` of each
 * line are written. */
Buffer *order_of_keys(Ctx *c, Gpu *gpu, const Array *keys, int64_t wanted);
