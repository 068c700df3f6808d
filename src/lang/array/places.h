/* places.h: turns picks from a view into picks from the array itself.
 * A scatter works in place only on a whole array. Into a view it would copy that view out and
 * back, which is much work for a few places: `cache[layer, :, positions] = keys`. */
#pragma once

#include "lang/array/selection.h"

/* For a selection that is lined up: whether it picks few places, by indices that are in range. */
bool places_are_few(const Ctx *c, const Tensor *t, const Selection *s);

/* `t` with `value` at those places. */
Tensor *places_write(Ctx *c, Tensor *t, const Selection *s, Tensor *value);
