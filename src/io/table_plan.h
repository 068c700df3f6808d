/* table_plan.h: works out, from its first rows, how delimited text is laid out.
 *
 * The delimiter is the one that yields most numbers. The data starts at the first row that has
 * nothing but numbers and missing cells, or that has a number and the usual count of cells: so
 * "1,x,3" is bad data, and is never skipped as a title. Of the rows before that, the header is the
 * last that names most columns; failing that, it may be in a comment. */
#pragma once

#include "io/cells.h"
#include "io/format.h"
#include "io/lines.h"

typedef struct {
    Cells body;
    size_t width;
    bool has_text; /* the first row has a word, in a column that seems to have no numbers */
    bool has_header;
    Cells header; /* at its first cell */
} TablePlan;

/* Notes in `reading` what it skips. The plan points into `lines->text`. */
bool table_plan(Ctx *c, Reading *reading, Lines *lines, TablePlan *plan);
