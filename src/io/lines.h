/* lines.h: a window of whole lines that moves through an input, and knows where it is. */
#pragma once

#include "io/input.h"
#include "io/place.h"

typedef struct {
    Input *input;
    Bytes text;    /* valid until the next peek */
    bool last;     /* nothing follows `text` */
    size_t asked;  /* the bytes that were looked at to find it */
    Place start;   /* of `text` */
    uint64_t done; /* bytes before `text` */
    /* The latest citation, from which the next is counted. */
    const char *cited;
    Place cited_place;
} Lines;

static inline Lines lines_of(Input *input) { return (Lines){.input = input, .start = FIRST_PLACE}; }

/* The whole lines among the next `size` bytes; more bytes are taken if that makes none. */
bool lines_peek(Ctx *c, Lines *lines, size_t size);

/* Looks further. Refuses to hold more text than the budget allows. */
bool lines_extend(Ctx *c, Lines *lines);

/* Moves on to `at`, the start of a line within the window. The second form is spared the counting
 * of the line ends before it. */
void lines_skip(Lines *lines, const char *at);
void lines_skip_counted(Lines *lines, const char *at, size_t line_ends);

Citation lines_cite(Lines *lines, Bytes part);
