#include "io/table_study.h"

#include "base/memory.h"
#include "io/table_rows.h"

/* Text */

/* A string is an item now and a value later, each with a block of its own. */
enum { STRING_OVERHEAD = 200, TEXT_SHARES = 4 };

void table_drop_text(Table *table, size_t index) {
    Item *member = &table->record->members[index], kept = {.name = member->name};
    member->name = (Text){0};
    item_free(member);
    *member = kept;
    table->store.columns[index].keeps_text = false;
}

/* False, with no error set, if there is no room for more text in the budget. */
static bool afford_text(Table *table, size_t bytes) {
    table->text_bytes += bytes;
    if (table->text_bytes <= MEM_ALWAYS_GRANTED / TEXT_SHARES ||
        !mem_exceeds_share(table->text_bytes, TEXT_SHARES))
        return true;
    for (size_t i = 0; i < table->record->count; i++) table_drop_text(table, i);
    return false;
}

static Item *add_string(Ctx *c, Item *list) {
    list->kind = ITEM_LIST;
    Item *item = item_add(c, list);
    if (item) item->kind = ITEM_STRING;
    return item;
}

bool table_pad_text(Ctx *c, Table *table, size_t index) {
    Item *list = &table->record->members[index];
    while (list->count < table->store.rows && afford_text(table, STRING_OVERHEAD))
        if (!add_string(c, list)) return false;
    return true;
}

static bool keep_text(Ctx *c, Table *table, size_t index, const Cell *cell) {
    Item *list = &table->record->members[index];
    if (cell->value.saw & SAW_NUMBER) {
        table_drop_text(table, index);
        return true;
    }
    if (cell->text.at == cell->text.end) return true;
    if (!table_pad_text(c, table, index)) return false;
    if (list->count > table->store.rows) return true; /* the row is being studied again */
    if (!afford_text(table, STRING_OVERHEAD + 2 * bytes_size(cell->text))) return true;
    Item *item = add_string(c, list);
    return item && cell_text(c, cell, &item->string);
}

/* Cells */

/* As a spreadsheet shows them: 1,234.5 or (12) or 15%. */
static bool is_dressed_number(const char *quoted) {
    return strpbrk(quoted, "0123456789") &&
           !quoted[strspn(quoted, "0123456789+-.,'()%$ \u00a0\u202f€£")];
}

static void hint_at_format(Ctx *c, const Citation *word) {
    if (is_dressed_number(word->excerpt.text))
        error_hint(c, "save numbers plainly: no thousands separators, brackets, units or dates");
}

static bool name_word(Ctx *c, const Citation *word) {
    return refuse(c, ERR_VALUE, "%s: %s is not a number", place_text(word->place).text,
                  word->excerpt.text);
}

bool refuse_word(Ctx *c, const Citation *word) {
    name_word(c, word);
    hint_at_format(c, word);
    return false;
}

static bool refuse_word_in_matrix(Ctx *c, const Table *table, const Column *column) {
    bool first_row = !table->store.rows;
    name_word(c, &column->fault);
    if (first_row && table->plan.has_text)
        error_hint(c, "load(path, columns=true) gives each column its own type");
    hint_at_format(c, &column->fault);
    if (first_row && !table->plan.has_header)
        error_hint(c, "if that line is a header or a title, load() takes header=true and skip=");
    return false;
}

static bool is_first_fault(const Store *store, const Column *column, const Numeral *n) {
    if (n->saw == SAW_WORD) return !(column->saw & SAW_WORD);
    if (column->fault.place.line) return false;
    Scalar unused;
    return store->options->has_dtype ? !numeral_store(n, column->dtype, &unused)
                                     : n->saw == SAW_HUGE;
}

static bool study_cell(Ctx *c, Table *table, Column *column, const Cell *cell) {
    Store *store = &table->store;
    const Numeral *n = &cell->value;
    if (is_first_fault(store, column, n)) {
        column->fault = lines_cite(&table->lines, cell->text);
        column->faulty = *n;
        column->faulty.mantissa = (Bytes){0}; /* it is judged when the window has moved on */
        column->faulty.point = NULL;
    }
    column->saw |= n->saw;
    if (n->saw == SAW_WORD && !table->record) return refuse_word_in_matrix(c, table, column);
    Citation *mark = n->point ? &store->marks[cell_mark(cell, store->delimiter)] : NULL;
    if (mark && !mark->place.line) *mark = lines_cite(&table->lines, cell->text);
    return !column->keeps_text || keep_text(c, table, (size_t)(column - store->columns), cell);
}

/* Rows */

static bool check_width(Ctx *c, Table *table, Cells row, size_t count) {
    if (count == table->store.width) return true;
    Citation line = lines_cite(&table->lines, cells_skip_line(&row));
    return refuse(c, ERR_VALUE, "%s: %s has %zu cell%s, but the rows above have %zu",
                  place_text(line.place).text, line.excerpt.text, count, count == 1 ? "" : "s",
                  table->store.width);
}

bool table_study(Ctx *c, Table *table, Cells row, bool *cut) {
    Store *store = &table->store;
    Cells trial = row;
    Cell cell;
    size_t count = 0;
    while (cells_next(&trial, &cell)) count++;
    *cut = trial.quote_open && !table->lines.last;
    if (*cut) return true;
    if (!check_width(c, table, row, count)) return false;

    for (Column *column = store->columns; column < store->columns + store->column_count; column++)
        for (size_t i = 0; i < column->span && cells_next(&row, &cell); i++)
            if (!study_cell(c, table, column, &cell)) return false;
    table->widened |= store_widen(store);
    return true;
}
