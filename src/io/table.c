/* table.c: a walk over the rows both stores the numbers and records what each column holds.
 * The types are guessed from a walk over the first rows. If the whole proves the guess wrong, the
 * walk is made once more, so the usual file is parsed once. */
#include "io/table.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "io/stored.h"
#include "io/table_plan.h"

typedef struct {
    unsigned saw;
    DType dtype;
    size_t offset; /* of its numbers within a stored row */
    Bytes word;    /* its first cell that is no number */
    Cell misfit;   /* its first cell that `dtype` cannot hold, if `misfit.text.at` */
    bool named;
    Item *strings; /* unless NULL, the list that gets its cells */
} Column;

/* The first cells that show how decimals are written. */
typedef struct {
    Bytes point, comma, doubtful_comma;
} Decimals;

typedef struct {
    Bytes text;
    const ReadOptions *options;
    TablePlan plan;
    Column *columns;
    size_t kept; /* the columns, less an empty one at the end */
    Buffer *numbers;
    size_t row_size, rows, empty_rows;
    Decimals decimals;
} Table;

static Excerpt place(const Table *table, Bytes cell) { return place_in(table->text, cell.at); }

/* Walking */

/* As 1,234 might. */
static bool may_group_thousands(const Cell *cell) {
    const char *comma = cell->value.point, *first = comma;
    while (first > cell->text.at && is_digit(first[-1])) first--;
    return first < comma && comma - first <= 3 && *first != '0' && cell->text.end - comma == 4;
}

static void record_decimal(Decimals *decimals, const Cell *cell) {
    Bytes *first = *cell->value.point == '.'   ? &decimals->point
                   : may_group_thousands(cell) ? &decimals->doubtful_comma
                                               : &decimals->comma;
    if (!first->at) *first = cell->text;
}

static bool add_string(Ctx *c, Item *list, const Cell *cell) {
    Item *item = item_add(c, list);
    if (item) item->kind = ITEM_STRING;
    return item && cell_text(c, cell, &item->string);
}

static bool take_cell(Ctx *c, Table *table, Column *column, const Cell *cell, char *row) {
    if (column->strings) return add_string(c, column->strings, cell);
    column->saw |= cell->value.saw;
    if (cell->value.point) record_decimal(&table->decimals, cell);
    if (cell->value.saw == SAW_WORD && !column->word.at) column->word = cell->text;
    if (!numeral_store(&cell->value, column->dtype, row + column->offset) &&
        !column->misfit.text.at)
        column->misfit = *cell;
    return true;
}

/* As a spreadsheet saves a blank row. */
static bool skip_empty_row(Cells *cells) {
    if (is_digit(*cells->rest.at)) return false;
    Cells trial = *cells;
    for (Cell cell; cells_next(&trial, &cell);)
        if (cell.value.saw != SAW_EMPTY) return false;
    *cells = trial;
    return true;
}

static bool walk_row(Ctx *c, Table *table, Cells *cells) {
    Buffer *numbers = table->numbers;
    size_t start = table->rows++ * table->row_size, width = table->plan.width, count = 0;
    if (start + table->row_size > numbers->size &&
        !buffer_resize(c, numbers, start + start / 2 + table->row_size))
        return false;
    Bytes line = cells->rest;
    for (Cell cell; cells_next(cells, &cell); count++)
        if (count < width &&
            !take_cell(c, table, &table->columns[count], &cell, numbers->data + start))
            return false;
    if (count == width) return true;
    line.end = cells->rest.at;
    return refuse(c, ERR_VALUE, "%s: %s has %zu cell%s, but the rows above have %zu",
                  place(table, line).text, excerpt(cells_skip_line(&(Cells){.rest = line})).text,
                  count, count == 1 ? "" : "s", width);
}

static bool walk(Ctx *c, Table *table, size_t most_rows) {
    table->rows = table->empty_rows = table->row_size = 0;
    for (size_t i = 0; i < table->plan.width; i++) {
        Column *column = &table->columns[i];
        column->misfit.text.at = NULL;
        column->offset = table->row_size;
        table->row_size += dtype_size(numeral_carrier(column->dtype));
    }
    for (Cells cells = table->plan.body; table->rows < most_rows && cells_start_row(&cells);) {
        if (skip_empty_row(&cells))
            table->empty_rows++;
        else if (!keep_going(c) || !walk_row(c, table, &cells))
            return false;
    }
    return buffer_resize(c, table->numbers, table->rows * table->row_size);
}

/* Fits the types to what has been seen. True if that changes any. */
static bool settle_types(Table *table) {
    const ReadOptions *options = table->options;
    size_t width = table->plan.width;
    const Column *last = &table->columns[width - 1];
    table->kept = width - (width > 1 && last->saw == SAW_EMPTY && !last->named);
    unsigned everywhere = 0;
    for (size_t i = 0; i < table->kept; i++) everywhere |= table->columns[i].saw;
    bool changed = false;
    for (Column *column = table->columns; column < table->columns + width; column++) {
        DType dtype = options->has_dtype
                          ? options->dtype
                          : numerals_dtype(options->columns ? column->saw : everywhere);
        changed |= dtype != column->dtype;
        column->dtype = dtype;
    }
    return changed;
}

/* Checking */

static bool check_decimals(Ctx *c, const Table *table) {
    const Decimals *seen = &table->decimals;
    Bytes comma = seen->comma.at ? seen->comma : seen->doubtful_comma;
    if (comma.at && seen->point.at) {
        refuse(c, ERR_VALUE, "%s: %s has a comma, but %s at %s has a point",
               place(table, comma).text, excerpt(comma).text, excerpt(seen->point).text,
               place(table, seen->point).text);
    } else if (comma.at && !seen->comma.at && table->plan.body.delimiter != ';') {
        refuse(c, ERR_VALUE, "%s: the comma in %s may mark decimals or thousands",
               place(table, comma).text, excerpt(comma).text);
    } else {
        return true;
    }
    error_hint(c, "save the numbers with one kind of decimal mark and no thousands separators");
    return false;
}

static bool refuse_word(Ctx *c, const Table *table, const Column *column) {
    refuse(c, ERR_VALUE, "%s: %s is not a number", place(table, column->word).text,
           excerpt(column->word).text);
    Cells first_row = table->plan.body;
    cells_skip_line(&first_row);
    if (!(column->saw & SAW_NUMBER))
        error_hint(c, "load(path, columns=true) gives each column its own type");
    else if (column->word.at < first_row.rest.at && !table->plan.has_header)
        error_hint(c, "if that line is a header or a title, load() takes header=true and skip=");
    return false;
}

static bool check_fit(Ctx *c, const Table *table, const Column *column) {
    const Cell *cell = &column->misfit;
    return !cell->text.at ||
           refuse_numeral(c, &cell->value, column->dtype, place(table, cell->text), cell->text);
}

/* Reports the first word in the file, if there is one. */
static bool check_matrix(Ctx *c, const Table *table) {
    const Column *worst = NULL, *end = table->columns + table->kept;
    for (const Column *column = table->columns; column < end; column++)
        if (column->word.at && (!worst || column->word.at < worst->word.at)) worst = column;
    if (worst) return refuse_word(c, table, worst);
    for (const Column *column = table->columns; column < end; column++)
        if (!check_fit(c, table, column)) return false;
    return true;
}

/* Building */

/* `count` columns of one type, or one alone as a vector. */
static Tensor *view_columns(Ctx *c, const Table *table, const Column *first, size_t count) {
    DType carrier = numeral_carrier(first->dtype);
    Stored stored = {
        .dtype = carrier,
        .layout = {.shape = {count > 1 ? 2 : 1, {(int64_t)table->rows, (int64_t)count}},
                   .strides = {(int64_t)table->row_size, (int64_t)dtype_size(carrier)},
                   .offset = (int64_t)first->offset}};
    return stored_array(c, table->numbers, &stored,
                        &(ReadOptions){.has_dtype = true, .dtype = first->dtype});
}

static bool name_columns(Ctx *c, const Table *table, Item *record) {
    Cells header = table->plan.header;
    record->kind = ITEM_RECORD;
    for (size_t i = 0; i < table->kept; i++) {
        Item *member = item_add(c, record);
        Cell cell;
        if (!member || (table->plan.has_header && cells_next(&header, &cell) &&
                        !cell_text(c, &cell, &member->name)))
            return false;
        if (!member->name.length && !text_printf(c, &member->name, "f%zu", i)) return false;
    }
    return item_check_names(c, record, "columns");
}

/* A column of words is a tuple of strings. One that mixes words and numbers fails when used. */
static bool build_record(Ctx *c, Table *table, Item *record) {
    if (!name_columns(c, table, record)) return false;
    bool has_text = false;
    for (size_t i = 0; i < table->kept; i++) {
        Column *column = &table->columns[i];
        if (!column->word.at || column->saw & SAW_NUMBER) continue;
        column->strings = &record->members[i];
        column->strings->kind = ITEM_LIST;
        has_text = true;
    }
    if (has_text && !walk(c, table, SIZE_MAX)) return false;
    for (size_t i = 0; i < table->kept; i++) {
        const Column *column = &table->columns[i];
        Item *member = &record->members[i];
        if (column->strings) continue;
        bool sound = column->word.at ? refuse_word(c, table, column) : check_fit(c, table, column);
        if (!(sound ? item_set_array(member, view_columns(c, table, column, 1))
                    : item_defer_error(c, member)))
            return false;
    }
    return true;
}

static void mark_named_columns(Table *table) {
    Cells header = table->plan.header;
    Cell cell;
    for (size_t i = 0; i < table->plan.width && cells_next(&header, &cell); i++)
        table->columns[i].named = cell.text.at < cell.text.end;
}

static bool read_numbers(Ctx *c, Table *table) {
    if (table->plan.has_header) mark_named_columns(table);
    settle_types(table);
    if (!walk(c, table, SAMPLE_ROWS)) return false;
    settle_types(table);
    return walk(c, table, SIZE_MAX) && (!settle_types(table) || walk(c, table, SIZE_MAX));
}

static bool note_empty_rows(Ctx *c, Text *note, size_t count) {
    return !count || text_printf(c, note, "%s%zu row%s of empty cells",
                                 note->length ? ", " : "skipped ", count, count == 1 ? "" : "s");
}

bool table_read(Ctx *c, Reading *reading, Item *item) {
    Buffer *text = input_take_rest(c, &reading->input);
    if (!text) return false;
    Table table = {.text = buffer_bytes(text), .options = &reading->options};
    bool ok = table_plan(c, reading, table.text, &table.plan) &&
              (table.columns = mem_zeroed(c, table.plan.width, sizeof *table.columns)) &&
              (table.numbers = buffer_new(c, 0)) && read_numbers(c, &table) &&
              note_empty_rows(c, &reading->note, table.empty_rows);
    if (ok && reading->options.columns)
        ok = check_decimals(c, &table) && build_record(c, &table, item);
    else if (ok)
        ok = check_matrix(c, &table) && check_decimals(c, &table) &&
             item_set_array(item, view_columns(c, &table, table.columns, table.kept));
    buffer_release(table.numbers);
    mem_free(table.columns);
    buffer_release(text);
    return ok;
}
