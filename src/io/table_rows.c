#include "io/table_rows.h"

#include "io/plain.h"

Mark cell_mark(const Cell *cell, char delimiter) {
    const char *mark = cell->value.point, *first = mark;
    if (*mark == '.' && delimiter != ';') return MARK_POINT;
    while (first > cell->text.at && is_digit(first[-1])) first--;
    bool may_part_thousands =
        first < mark && mark - first <= 3 && *first != '0' && cell->text.end - mark == 4;
    if (*mark == '.') return may_part_thousands ? MARK_DOUBTFUL_POINT : MARK_POINT;
    return may_part_thousands ? MARK_DOUBTFUL_COMMA : MARK_COMMA;
}

/* Plain cells */

typedef struct {
    char delimiter;
    int mark;          /* the one that has been seen */
    bool allows_plain; /* a number cannot be taken to go on past the delimiter */
} Dialect;

static Dialect dialect_of(const Store *store) {
    bool commas = store->marks[MARK_COMMA].place.line && store->delimiter != ',';
    return (Dialect){.delimiter = store->delimiter,
                     .mark = store->marks[MARK_POINT].place.line ? '.'
                             : commas                            ? ','
                                                                 : NO_MARK,
                     .allows_plain = is_one_of(store->delimiter, ",\t; |:")};
}

/* Gives the start of the next cell, or of the next row after the `last`; NULL if in doubt. */
static inline const char *skip_separator(const char *at, const char *limit, char delimiter,
                                         bool last) {
    if (last) {
        if (*at == '\n') return at + 1;
        return at[0] == '\r' && at[1] == '\n' ? at + 2 : NULL;
    }
    if (*at++ != delimiter) return NULL;
    if (delimiter != ' ') return at;
    while (*at == ' ' && at < limit) at++;
    return *at > '#' ? at : NULL; /* blanks may also end a row, or come before a comment */
}

/* The plain cells that a column takes without study. */
typedef struct {
    DType dtype;
    bool integers, reals, negatives;
    uint64_t most; /* of an integer's digits */
} Terms;

static inline Terms terms_of(DType dtype, unsigned saw, bool real) {
    return (Terms){.dtype = dtype,
                   .integers = saw & SAW_INTEGER,
                   .reals = real && saw & SAW_REAL,
                   .negatives = real || dtype_kind(dtype) == KIND_SIGNED,
                   .most = real || dtype == DT_I64 ? INT64_MAX : numeral_limit(dtype, false)};
}

/* Stores the cell at `at` and gives what follows it; NULL if it is not that simple. The time goes
 * here, so there is a copy for `real` columns and one for integers. */
ALWAYS_INLINE const char *read_plain(const char *at, const char *limit, Dialect dialect,
                                     Terms terms, bool real, bool last, char *out) {
    if (at >= limit) return NULL;
    bool quoted = false;
    if (__builtin_expect(*at <= '"', false)) {
        while (*at == ' ' && at < limit) at++;
        quoted = *at == '"';
        at += quoted;
    }
    Plain n;
    if (!(at = plain_scan(at, dialect.mark, &n)) || (quoted && *at++ != '"')) return NULL;
    if (n.integer ? !terms.integers || n.digits > terms.most : !terms.reals) return NULL;
    Scalar value = {.u64 = (n.digits ^ -(uint64_t)n.negative) + n.negative};
    if (real ? !plain_real(&n, &value.u64) : n.negative & (!n.digits | !terms.negatives))
        return NULL;
    if (real && terms.dtype != DT_F64 && numeral_is_tie(value.f64, terms.dtype)) return NULL;
    memcpy(out, &value, sizeof value.u64);
    return skip_separator(at, limit, dialect.delimiter, last);
}

static const char *plain_limit(Bytes text) {
    return bytes_size(text) > PLAIN_REACH ? text.end - PLAIN_REACH : text.at;
}

/* Reads up to `count` cells of a column, and gives how many are left. */
ALWAYS_INLINE size_t read_plain_cells(Cells *cells, Dialect dialect, const Column *column,
                                      bool real, size_t count, bool ends_row, char *out) {
    Terms terms = terms_of(column->dtype, column->saw, real);
    const char *at = cells->rest.at, *limit = plain_limit(cells->rest);
    for (const char *next; count; count--, out += sizeof(uint64_t), at = next)
        if (!(next = read_plain(at, limit, dialect, terms, real, ends_row && count == 1, out)))
            break;
    cells->rest.at = at;
    cells->row_ended = ends_row && !count;
    return count;
}

/* Reads rows of a matrix for as long as they are wholly plain. */
ALWAYS_INLINE void read_plain_rows(Run *run, Dialect dialect, Terms terms, bool real,
                                   size_t width) {
    const char *row = run->cells.rest.at, *limit = plain_limit(run->cells.rest), *stop = run->stop;
    char *out = run->out;
    size_t rows = 0, left = width;
    for (const char *at = row; row < stop; out += sizeof(uint64_t)) {
        if (!(at = read_plain(at, limit, dialect, terms, real, left == 1, out))) break;
        if (!--left) row = at, rows++, left = width;
    }
    run->cells.rest.at = row;
    run->rows += rows;
    run->out += rows * width * sizeof(uint64_t);
}

/* Once its last cell has held a number, a matrix has one type, and what matters is what any of its
 * cells has been. */
static void read_matrix_rows(Run *run, const Store *store, Dialect dialect) {
    const Column *first = store->columns, *last = first + store->column_count - 1;
    if (!dialect.allows_plain || store->options->columns || !(last->saw & SAW_NUMBER)) return;
    unsigned saw = first->saw | last->saw;
    if (dtype_kind(first->dtype) == KIND_FLOAT)
        read_plain_rows(run, dialect, terms_of(first->dtype, saw, true), true, store->width);
    else if (dtype_kind(first->dtype) != KIND_COMPLEX)
        read_plain_rows(run, dialect, terms_of(first->dtype, saw, false), false, store->width);
}

/* Any cell */

static bool is_news(const Store *store, const Column *column, const Cell *cell, bool fits) {
    const Numeral *n = &cell->value;
    return !(column->saw & n->saw) || (!fits && !column->fault.place.line) ||
           (n->point && !store->marks[cell_mark(cell, store->delimiter)].place.line) ||
           (column->keeps_text && cell->text.at < cell->text.end);
}

/* `index` is the cell's within its row. */
static bool read_cell(Run *run, const Store *store, const Column *column, size_t index,
                      bool studied, char *out) {
    Cells *cells = &run->cells;
    Cell cell;
    if (!cells_next(cells, &cell)) return false;
    bool fits = numeral_store(&cell.value, column->dtype, out);
    if (!fits) memset(out, 0, column_cell_size(column));
    if (store_loses_sign(store, column, &cell.value))
        run->zeros[run->zero_count++] = (uint32_t)(run->rows * store->width + index);
    return studied || !(cells->quote_open || is_news(store, column, &cell, fits));
}

/* Rows */

static bool read_row(Run *run, const Store *store, Dialect dialect, bool studied) {
    const Column *last = &store->columns[store->column_count - 1];
    Cells *cells = &run->cells;
    char *end = run->out; /* of the column's cells, as `count` is */
    size_t count = 0;
    for (const Column *column = store->columns; column <= last; column++) {
        Kind kind = dtype_kind(column->dtype);
        size_t size = column_cell_size(column);
        end += column->span * size, count += column->span;
        for (size_t left = column->span; left; left--) {
            if (cells->row_ended) return false;
            if (dialect.allows_plain && kind == KIND_FLOAT)
                left = read_plain_cells(cells, dialect, column, true, left, column == last,
                                        end - left * size);
            else if (dialect.allows_plain && kind != KIND_COMPLEX)
                left = read_plain_cells(cells, dialect, column, false, left, column == last,
                                        end - left * size);
            if (!left) break;
            if (!read_cell(run, store, column, count - left, studied, end - left * size))
                return false;
        }
    }
    return cells->row_ended;
}

/* As a spreadsheet saves a blank row. */
static bool skip_empty_row(Cells *cells) {
    Cells trial = *cells;
    for (Cell cell; cells_next(&trial, &cell);)
        if (cell.value.saw != SAW_EMPTY) return false;
    *cells = trial;
    return true;
}

/* In a table that may have text, "#ff0000,1" is perhaps no comment. */
static bool could_be_row(const Store *store, Bytes comment) {
    if (!store->options->columns || comment.at == comment.end || *comment.at == ' ') return false;
    Cells cells = {.rest = comment, .delimiter = store->delimiter};
    size_t count = 0;
    for (Cell cell; cells_next(&cells, &cell);) count++;
    return count == store->width;
}

/* A quick look, which spares most rows the tests for being blank, empty or a comment. */
static bool starts_number(Bytes text, Dialect dialect) {
    while (*text.at == ' ' && bytes_size(text) > 1) text.at++;
    return dialect.allows_plain & (is_digit(*text.at) | (*text.at == '-'));
}

bool run_read(Run *run, const Store *store, bool studied) {
    Dialect dialect = dialect_of(store);
    Run now = *run; /* runs lie side by side, and threads must not share their cache lines */
    while (now.cells.rest.at < now.stop) {
        const char *start = now.cells.rest.at;
        now.cells.row_ended = now.cells.quote_open = false;
        if (!starts_number(now.cells.rest, dialect)) {
            Bytes comment;
            if (cells_skip_comment(&now.cells, &comment)) {
                now.comment_rows += could_be_row(store, comment);
                continue;
            }
            if (skip_empty_row(&now.cells)) {
                now.empty_rows++;
                continue;
            }
        }
        size_t zero_count = now.zero_count;
        if (!read_row(&now, store, dialect, studied)) {
            now.zero_count = zero_count;
            now.cells = (Cells){.rest = {start, now.cells.rest.end}, .delimiter = store->delimiter};
            break;
        }
        studied = false;
        now.out += store->row_size;
        now.rows++;
        read_matrix_rows(&now, store, dialect);
    }
    *run = now;
    return run->cells.rest.at >= run->stop;
}
