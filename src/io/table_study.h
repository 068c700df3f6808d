/* table_study.h: learns from a row that table_rows.h has stopped at, and keeps its text.
 * Rows are studied in the file's order, so what is cited is always the first of its kind. */
#pragma once

#include "io/table_plan.h"
#include "io/table_store.h"

typedef struct {
    Lines lines;
    TablePlan plan; /* what it points to is gone once the rows are being read */
    Store store;
    size_t empty_rows, comment_rows;
    bool widened;      /* since the rows of the window were first read */
    Item *record;      /* with columns=true: a member for each column, with the strings it keeps */
    size_t text_bytes; /* the memory that those take */
} Table;

/* Sets `*cut` if the row may not be whole until the window has moved on. It is studied anew. */
bool table_study(Ctx *c, Table *table, Cells row, bool *cut);

/* Gives a column that keeps its text a string for every row so far. */
bool table_pad_text(Ctx *c, Table *table, size_t index);

/* Leaves a column with no strings, and has it keep none. All do so if they outgrow the budget. */
void table_drop_text(Table *table, size_t index);

/* Always false. */
bool refuse_word(Ctx *c, const Citation *word);
