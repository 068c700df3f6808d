/* arguments.h: dtypes, sizes and axes, read from what a program passes.
 * Each reader gives false, with a message in the user's terms, for what it cannot accept. */
#pragma once

#include "lang/value.h"

/* A dtype, a string that names one, or Python's `int`, `float` or `complex`. */
bool value_to_dtype(Ctx *c, Value v, DType *dtype);

/* One integer, or a tuple, range or vector of up to MAX_RANK. `what` is one of them: "a size". */
bool value_to_ints(Ctx *c, Value v, const char *what, Shape *list);

/* The same, with none negative. */
bool value_to_shape(Ctx *c, Value v, Shape *shape);

bool value_to_axis(Ctx *c, Value v, const Tensor *t, int *axis);

/* Distinct axes out of `rank`, in the order given; none means all. As in NumPy's reductions, a
 * scalar's axis 0 or -1 stands for no axes. */
bool value_to_axis_list(Ctx *c, Value v, const Tensor *t, int rank, Shape *list);
bool value_to_axes(Ctx *c, Value v, const Tensor *t, Axes *axes);

/* Whether an array may have `rank` axes. */
bool check_rank(Ctx *c, int64_t rank);
