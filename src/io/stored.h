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

/* Little-endian and row-major, from byte `offset` on. */
Stored stored_dense(DType dtype, const Shape *shape, size_t offset);

/* The array, converted if `options` asks for a dtype. */
Tensor *stored_array(Ctx *c, Buffer *bytes, const Stored *stored, const ReadOptions *options);

/* The bytes that such an array takes. False, with an error, if that is beyond any file. */
bool stored_size(Ctx *c, const Shape *shape, uint64_t item_size, uint64_t *size);
