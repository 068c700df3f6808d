/* display_array.h: the part of display.h that lays out arrays, as nested lists in columns. */
#pragma once

#include "base/text.h"
#include "tensor/tensor.h"

/* `t` has at least one axis. */
bool display_array(Ctx *c, Text *out, Tensor *t);
