/* cells.h: splits delimited text into rows and cells, and says what each cell is. No text is
 * refused: an unclosed quote, for one, is an ordinary character. Only cell_text allocates. */
#pragma once

#include "io/numeral.h"

enum { MAX_QUOTED = 1 << 20 }; /* a quote that is not closed within so many bytes is unclosed */

typedef struct {
    Bytes rest;
    char delimiter; /* ' ' stands for any run of blanks */
    bool row_ended;
    bool quote_open; /* more text after `rest` might have closed a quote */
} Cells;

typedef struct {
    Bytes text; /* without its quotes and the blanks around it */
    bool quoted;
    Numeral value;
} Cell;

/* Steps over a blank line or a comment, if one comes next, and gives what follows its '#'. */
bool cells_skip_comment(Cells *cells, Bytes *comment);

/* Steps over any line, and gives it. */
Bytes cells_skip_line(Cells *cells);

/* Moves to the first cell of the next row. False at the end. */
bool cells_start_row(Cells *cells);

/* Gives the cells of a row in turn, and then false. */
bool cells_next(Cells *cells, Cell *cell);

/* Replaces `text` with the cell's, as UTF-8, with doubled quotes made single. */
bool cell_text(Ctx *c, const Cell *cell, Text *text);

/* What `text` would be as a whole cell. */
Numeral cell_value(Bytes text);

/* Whether `text` needs a leading ' lest a spreadsheet run it as a formula or, if it is a column's
 * name, lest it be taken for data. Reading takes the ' off again. */
bool cell_needs_guard(Bytes text, bool is_name);
