/* sequence.h: what can be looped over: a range, a tuple, an array's rows, a record's names and a
 * string's characters. */
#pragma once

#include "lang/value.h"

/* For any other value, an error: "cannot <action> float". */
bool sequence_length(Ctx *c, Value v, const char *action, int64_t *length);

/* Positions must be in range. */
Value sequence_item(Ctx *c, Value v, int64_t position);
Value sequence_tuple(Ctx *c, Value v, int64_t first, int64_t count);

/* `count` characters, from `first` on and `step` apart. */
Value string_slice(Ctx *c, const String *s, int64_t first, int64_t count, int64_t step);
