/* format.h: the fields of f-strings, with Python's format specifications:
 * [[fill]align][sign][z][#][0][width][grouping][.precision][type]
 * Given an array, one applies to each element. */
#pragma once

#include "lang/value.h"

/* `spec` is a string or none. Gives a string. */
Value format_value(Ctx *c, Value v, Value spec);

/* For {a!r}. */
Value quote_if_string(Ctx *c, Value v);
