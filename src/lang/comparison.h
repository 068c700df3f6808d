/* comparison.h: what `compare` gives, and its table.
 * A comparison is a record like any other, but for its legend, which no program can see and which
 * goes if the record is changed. scripts/lib/compare.tns does the arithmetic, and gives as legend:
 *     none                          if the fields are the comparisons of members;
 *     a tuple of comparisons        if the fields are their totals;
 *     {type, worst: (index, a, b)}  if the fields are one row. `worst` may be none.
 * A tuple of comparisons is one too. */
#pragma once

#include "lang/builtin.h"

bool value_is_comparison(Value v);

/* Whether every row agrees. False on an error too. */
bool comparison_agrees(Ctx *c, Value comparison);

/* The last arguments are those of columns_text. */
bool display_comparison(Ctx *c, Text *out, Value comparison, size_t width, bool color);

extern const Builtin comparison_builtins[];
