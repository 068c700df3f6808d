/* display.h: values as text for people to read.
 * A number alone has the digits that identify it, and one in an array has six. Long axes are
 * elided, and what is elided is not computed. These add to `out`, with no final newline. */
#pragma once

#include "base/text.h"
#include "lang/value.h"

typedef enum {
    SHOW_PLAIN,     /* a string at the top is left as it is */
    SHOW_TYPED,     /* for a terminal: arrays have their types, and no control code gets through */
    SHOW_DIM_TYPES, /* the same, with the types dimmed */
} Show;

/* Breaks lines so that they take at most `width` columns, but never within a string or a number. */
bool display_within(Ctx *c, Text *out, Value v, Show show, size_t width);

static inline bool display_as(Ctx *c, Text *out, Value v, Show show) {
    return display_within(c, out, v, show, SIZE_MAX);
}

/* With its colon, and quotes if it needs them. */
bool display_field_name(Ctx *c, Text *out, const String *name);

/* What `str` gives. */
static inline bool display_value(Ctx *c, Text *out, Value v) {
    return display_as(c, out, v, SHOW_PLAIN);
}
