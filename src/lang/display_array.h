/* display_array.h: the part of display.h that lays out arrays, as nested lists in columns. */
#pragma once

#include "base/text.h"
#include "tensor/tensor.h"

/* `t` has at least one axis. A row that is wider than `width` goes on over further lines. */
bool display_array(Ctx *c, Text *out, Tensor *t, size_t width);
