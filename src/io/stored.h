/* stored.h: arrays that lie in a file, however it lays them out.
 * No element is touched: strides, byte order and sloppy bools are put right by lazy nodes, so a
 * slice of a mapped file reads only its own pages. */
#pragma once

#include "io/format.h"

typedef struct {
    DType dtype;
    bool big_endian;
    Layout layout; /* in bytes, not elements; within the buffer, and no stride is negative */
} Stored;

/* The array, converted if `options` asks for a dtype. A packed type takes a byte an element. */
Tensor *stored_array(Ctx *c, Buffer *bytes, const Stored *stored, const ReadOptions *options);

/* The same for an array that is all of `feed`, in either order. */
Tensor *stored_in_feed(Ctx *c, Feed *feed, const Stored *stored, const ReadOptions *options);

/* The same for elements that lie end to end from byte `offset` on: little-endian, row-major, and
 * packed if their type is. */
Tensor *stored_dense(Ctx *c, Buffer *bytes, size_t offset, DType dtype, const Shape *shape,
                     const ReadOptions *options);

/* The bytes that such an array takes. False, with an error, if that is beyond any file. */
bool stored_size(Ctx *c, const Shape *shape, uint64_t item_size, uint64_t *size);
bool stored_dense_size(Ctx *c, const Shape *shape, DType dtype, uint64_t *size);
