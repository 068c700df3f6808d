/* place.h: lines and columns, for messages about text that is no longer at hand.
 * A line ends in LF, CRLF or CR. No stretch of text given here may end within a CRLF. */
#pragma once

#include "io/bytes.h"

typedef struct {
    size_t line, column; /* from 1; a column is a character */
} Place;

#define FIRST_PLACE ((Place){1, 1})

/* Something that was found in the text, unless `place.line` is 0. */
typedef struct {
    Place place;
    Excerpt excerpt;
} Citation;

size_t count_line_ends(Bytes text);

/* Where `text` ends, if it starts at `start`. */
Place place_after(Place start, Bytes text);

Excerpt place_text(Place place); /* "line 3, column 7" */

static inline bool place_precedes(Place a, Place b) {
    return a.line != b.line ? a.line < b.line : a.column < b.column;
}
