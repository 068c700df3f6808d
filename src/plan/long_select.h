/* long_select.h: a selection from lines of which several processes each have a stretch. */
#pragma once

#include "device/cpu/hunt.h"
#include "tensor/tensor.h"

/* Adds up the readings of all the processes. */
typedef bool HuntPool(Ctx *c, Hunt *hunts, int64_t count, Buffer *slots);

/* The elements of the routine `t`. `stretch` is this process's, and NULL if it has none. The slots
 * of the hunts take at most `room` bytes in all. */
Buffer *select_jointly(Ctx *c, Tensor *t, Tensor *stretch, size_t room, HuntPool *pool);
