/* columns.h: a table for people to read. A row has a name, cells and a remark.
 * Start from {.columns, .count}, add rows, take the text and free it. */
#pragma once

#include "base/text.h"

enum { MAX_COLUMNS = 12 };

typedef struct {
    const char *title;
    bool is_number;
    int spare; /* 1 for the first to be left out when room is short, then 2 and so on; 0: never */
} Column;

typedef struct {
    const Column *columns; /* the first holds the names */
    int count;
    Text cells; /* see columns.c */
} Columns;

/* `brief`, unless NULL, stands in for `text` when room is short. Both must be printable. */
bool columns_add(Ctx *c, Columns *table, const char *text, const char *brief);

/* The remark follows the row's last cell, and is made printable. A row may end early. */
bool columns_end_row(Ctx *c, Columns *table, const char *remark, bool stands_out);

/* Adds the lines, titles first, with no final newline. To fit `width`, cells are
 * made brief, spare columns are left out, and long names and remarks get lines of their own. */
bool columns_text(Ctx *c, const Columns *table, size_t width, bool color, Text *out);

static inline void columns_free(Columns *table) { text_free(&table->cells); }
