/* summary.h: a table of what files hold, with a row for each array.
 * Start from (Summary){0}, add values, take the text and free it. */
#pragma once

#include "base/columns.h"
#include "lang/value.h"

typedef struct {
    int64_t arrays, size, nans, infinities;
    double bytes;
} SummaryTotals;

typedef struct {
    Columns table;
    SummaryTotals totals;
} Summary;

/* The members of a record are listed under their own names, after `path` if `qualify`. */
bool summary_add(Ctx *c, Summary *summary, const char *path, Value v, bool qualify);

/* Closes the table, and lays it out for standard output. */
bool summary_text(Ctx *c, Summary *summary, Text *out);
void summary_free(Summary *summary);
