/* table_rows.h: turns rows of text into rows of numbers, for as long as they teach nothing new.
 * A row that does is left to be studied, which only the main thread may do. So any number of
 * threads can be here at once, and none changes the store. */
#pragma once

#include "io/table_store.h"

/* The rows that start in a stretch of whole lines. The last may run on beyond it. */
typedef struct {
    Cells cells; /* at the next row */
    const char *stop;
    char *out;
    size_t rows, empty_rows, comment_rows; /* so far */
    uint32_t *zeros; /* the cells of those rows that have lost a sign; there is room for all */
    size_t zero_count;
} Run;

/* Reads up to `stop` and gives true, or up to a row that must be studied. `studied` says that the
 * first has been. */
bool run_read(Run *run, const Store *store, bool studied);

/* Of a number that has one. */
Mark cell_mark(const Cell *cell, char delimiter);
