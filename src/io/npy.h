/* npy.h: what .npz needs of .npy, beyond npy_format. */
#pragma once

#include "io/format.h"

/* Fills `header` with all that comes before the elements of `t`, as NumPy would write it. */
bool npy_make_header(Ctx *c, const Tensor *t, Text *header);

/* A word is one short string of ASCII, in an array of rank 0. The reader leaves `item` a none if
 * the input holds anything else, and the writer gives the whole file. */
bool npy_read_word(Ctx *c, Input *in, Item *item);
bool npy_make_word(Ctx *c, Bytes word, Text *file);

DType npy_saved_as(const Tensor *t);
