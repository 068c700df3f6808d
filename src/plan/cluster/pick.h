/* pick.h: the leader fetches a few rows or elements of a split array, one by one. */
#pragma once

#include "tensor/tensor.h"

/* Whether `t` is a gather or a view that takes so little of `split`. */
bool picks_few(Tensor *t, const Tensor *split);

/* Makes such a node DATA. */
bool pick_from_peers(Ctx *c, Tensor *t);
