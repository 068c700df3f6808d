/* table_store.h: the numbers of a table, row after row, and what is known of its columns.
 *
 * The text is read once, so a column is stored in the narrowest of i64, f64 and c128 that has
 * served so far. When one widens, only later rows are stored the new way; the earlier are converted
 * from time to time, and then equal what reading them afresh would give. */
#pragma once

#include "io/cells.h"
#include "io/format.h"
#include "tensor/spool.h"

/* Cells that are typed together. A record has one for each cell of a row. A matrix has one for the
 * last cell, which may be only a delimiter at the end of every row, and one for the rest. */
typedef struct {
    size_t span; /* the cells of a row that are its own */
    unsigned saw;
    DType dtype;                    /* that its cells must fit; they are stored in its carrier */
    bool keeps_text;                /* it is in a record, and may prove to be all words */
    size_t real_from, complex_from; /* the first rows that are stored so; SIZE_MAX if none */
    Citation fault;                 /* its first word, or else its first number that does not fit */
    Numeral faulty;                 /* the value of that, less its pointers into the text */
} Column;

/* How decimals are written. A doubtful mark could part thousands, as in 1,234. A point is doubted
 * only among semicolons, which are what people use who write 1.234,5. */
typedef enum { MARK_POINT, MARK_DOUBTFUL_POINT, MARK_COMMA, MARK_DOUBTFUL_COMMA, MARK_COUNT } Mark;

typedef struct {
    const ReadOptions *options;
    char delimiter;
    size_t width;
    bool last_is_named;
    Column *columns;
    size_t column_count;
    Citation marks[MARK_COUNT]; /* the first of each */

    Spool numbers;
    size_t rows, row_size;
    bool stale;           /* not all rows are stored alike */
    size_t rows_at_tidy;  /* when they last were made so */
    Spool negative_zeros; /* the cells, by number, that hold -0 as an integer */
} Store;

/* Set the first four members beforehand, and close it afterwards even if this fails. */
bool store_open(Ctx *c, Store *store);
void store_close(Store *store);

/* The columns, less one that a delimiter at the end of every row has made. */
size_t store_kept_columns(const Store *store);

/* The dtype that `column` has if no more rows come. */
DType store_final_dtype(const Store *store, const Column *column);

/* Fits the columns to what they have seen, from the next row on. True if that changes any. */
bool store_widen(Store *store);

/* Whether storing `n` would lose a sign that is wanted if the column turns out to be real. */
bool store_loses_sign(const Store *store, const Column *column, const Numeral *n);

/* Counts rows that have been stored. `zeros` are the cells among them that have lost a sign. */
bool store_add_rows(Ctx *c, Store *store, size_t rows, const uint32_t *zeros, size_t zero_count);

/* Makes all rows alike: at the `end`, and before it whenever their number has doubled. */
bool store_tidy(Ctx *c, Store *store, bool end);

static inline size_t column_cell_size(const Column *column) {
    return dtype_kind(column->dtype) == KIND_COMPLEX ? 16 : 8;
}
