/* summary.h: a table of what files hold, with a row for each array.
 * Start from (Summary){0}, add values, take the text and free it. */
#pragma once

#include "base/text.h"
#include "lang/value.h"

enum { SUMMARY_COLUMNS = 11 };

typedef struct {
    Text cells; /* each ends in a NUL, and each row in a remark */
    size_t widths[SUMMARY_COLUMNS];
    int column;
} Summary;

/* The members of a record are listed under their own names, after `path` if `qualify`. */
bool summary_add(Ctx *c, Summary *summary, const char *path, Value v, bool qualify);

bool summary_text(Ctx *c, const Summary *summary, Text *out);
void summary_free(Summary *summary);
