/* delimited.c: CSV and its kin. They differ only in how they are written; table.c reads them all.
 * An array is rows of numbers, a record is columns under a header, and a tuple is its items one
 * after another, or one row if they are all single values. */
#include <inttypes.h>

#include "base/memory.h"
#include "base/printable.h"
#include "io/cells.h"
#include "io/table.h"
#include "tensor/number_text.h"

typedef struct {
    const Writing *writing;
    char delimiter;
    int64_t width, column;
    DType dtype; /* of the array being streamed */
} Sheet;

static bool end_cell(Ctx *c, Sheet *sheet) {
    if (++sheet->column == sheet->width) sheet->column = 0;
    return output_char(c, sheet->writing->output, sheet->column ? sheet->delimiter : '\n');
}

/* Bools are 0 and 1, which every reader of numbers takes. */
static bool write_number(Ctx *c, Sheet *sheet, DType dtype, const char *element) {
    char digits[NUMBER_TEXT_MAX];
    size_t length =
        number_text(digits, dtype_kind(dtype) == KIND_BOOL ? DT_U8 : dtype, element, DIGITS_EXACT);
    return output_write(c, sheet->writing->output, digits, length) && end_cell(c, sheet);
}

static bool write_numbers(Ctx *c, void *state, const void *bytes, size_t size) {
    Sheet *sheet = state;
    for (size_t at = 0; at < size; at += dtype_size(sheet->dtype))
        if (!write_number(c, sheet, sheet->dtype, (const char *)bytes + at)) return false;
    return true;
}

static bool needs_quotes(Bytes text, char delimiter) {
    if (text.at == text.end || *text.at == ' ' || text.end[-1] == ' ') return true;
    for (; text.at < text.end; text.at++)
        if (*text.at == delimiter || strchr("\"#,;|\t\n", *text.at)) return true;
    return false;
}

/* Text stays text: no control code gets through, and no spreadsheet takes it for a formula. */
static bool write_text(Ctx *c, Sheet *sheet, const Text *text, bool is_name) {
    Output *out = sheet->writing->output;
    Text safe = {0};
    bool ok = text_add_printable(c, &safe, text_bytes(text).at, text->length, PRINTABLE_LINES);
    bool quoted = ok && needs_quotes(text_bytes(&safe), sheet->delimiter);
    ok = ok && output_write(c, out, "\"", quoted) &&
         output_write(c, out, "'", cell_needs_guard(text_bytes(&safe), is_name));
    for (size_t i = 0; ok && i < safe.length; i++)
        ok = output_char(c, out, safe.bytes[i]) && output_write(c, out, "\"", safe.bytes[i] == '"');
    text_free(&safe);
    return ok && output_write(c, out, "\"", quoted) && end_cell(c, sheet);
}

static bool is_cell(const Item *item) {
    return item->kind == ITEM_STRING || (item->kind == ITEM_ARRAY && item->array->rank == 0);
}

static bool has_only_cells(const Item *list) {
    for (size_t i = 0; i < list->count; i++)
        if (!is_cell(&list->members[i])) return false;
    return true;
}

static bool stream_array(Ctx *c, Sheet *sheet, Tensor *t) {
    sheet->dtype = t->dtype;
    return sheet->writing->stream(c, t, write_numbers, sheet);
}

static bool write_cell(Ctx *c, Sheet *sheet, const Item *item) {
    return item->kind == ITEM_STRING ? write_text(c, sheet, &item->string, false)
                                     : stream_array(c, sheet, item->array);
}

/* Records */

/* The rows that a field gives, or -1 if it is no column. */
static int64_t column_length(const Item *field) {
    if (is_cell(field)) return 1;
    if (field->kind == ITEM_ARRAY) return field->array->rank == 1 ? field->array->size : -1;
    return field->kind == ITEM_LIST && has_only_cells(field) ? (int64_t)field->count : -1;
}

static bool check_columns(Ctx *c, const Item *record) {
    if (!record->count) return refuse(c, ERR_VALUE, "an empty record has no columns");
    int64_t rows = column_length(record->members);
    for (const Item *field = record->members; field < record->members + record->count; field++) {
        Excerpt name = excerpt(text_bytes(&field->name));
        int64_t length = column_length(field);
        if (length < 0)
            return refuse(c, ERR_TYPE, "%s is %s, and a column has one axis", name.text,
                          field->kind == ITEM_ARRAY ? tensor_type(field->array).text
                                                    : item_noun(field));
        if (length != rows)
            return refuse(c, ERR_SHAPE,
                          "column %s has %" PRId64 " rows, but the first has %" PRId64, name.text,
                          length, rows);
    }
    return true;
}

static bool collect(Ctx *c, void *elements, const void *bytes, size_t size) {
    return text_add(c, elements, bytes, size);
}

static bool write_field(Ctx *c, Sheet *sheet, const Item *field, const Text *elements, size_t row) {
    if (field->kind != ITEM_ARRAY)
        return write_cell(c, sheet, field->kind == ITEM_LIST ? &field->members[row] : field);
    DType dtype = field->array->dtype;
    return write_number(c, sheet, dtype, elements->bytes + row * dtype_size(dtype));
}

/* Every row needs a little of each column, so the columns are held whole. */
static bool write_record(Ctx *c, Sheet *sheet, const Item *record) {
    Text *elements = check_columns(c, record) ? mem_zeroed(c, record->count, sizeof(Text)) : NULL;
    if (!elements) return false;
    sheet->width = (int64_t)record->count;
    bool ok = true;
    for (size_t i = 0; ok && i < record->count; i++) {
        const Item *field = &record->members[i];
        ok = write_text(c, sheet, &field->name, true) &&
             (field->kind != ITEM_ARRAY ||
              sheet->writing->stream(c, field->array, collect, &elements[i]));
    }
    size_t rows = (size_t)column_length(record->members);
    for (size_t row = 0; ok && row < rows; row++)
        for (size_t i = 0; ok && i < record->count; i++)
            ok = write_field(c, sheet, &record->members[i], &elements[i], row);
    for (size_t i = 0; i < record->count; i++) text_free(&elements[i]);
    mem_free(elements);
    return ok;
}

static bool write_rows(Ctx *c, Sheet *sheet, const Item *item) {
    if (item->kind == ITEM_NONE) return refuse(c, ERR_TYPE, "a table cannot hold none");
    if (item->kind == ITEM_RECORD) return write_record(c, sheet, item);
    if (item->kind == ITEM_LIST) {
        bool one_row = has_only_cells(item), ok = true;
        sheet->width = (int64_t)item->count;
        for (size_t i = 0; ok && i < item->count; i++)
            ok = (one_row ? write_cell : write_rows)(c, sheet, &item->members[i]);
        return ok;
    }
    int rank = item->kind == ITEM_ARRAY ? item->array->rank : 0;
    if (rank > 2) {
        refuse(c, ERR_SHAPE, "a table has at most two axes, and this is %s",
               tensor_type(item->array).text);
        error_hint(c, "reshape it first, as in x.reshape(len(x), -1)");
        return false;
    }
    sheet->width = rank == 2 ? item->array->dims[1] : 1;
    return write_cell(c, sheet, item);
}

static bool csv_write(Ctx *c, const Writing *writing, const Item *item) {
    return write_rows(c, &(Sheet){.writing = writing, .delimiter = ','}, item);
}

static bool tsv_write(Ctx *c, const Writing *writing, const Item *item) {
    return write_rows(c, &(Sheet){.writing = writing, .delimiter = '\t'}, item);
}

static bool txt_write(Ctx *c, const Writing *writing, const Item *item) {
    return write_rows(c, &(Sheet){.writing = writing, .delimiter = ' '}, item);
}

#define TABLE .text = true, .tabular = true, .read = table_read

const Format csv_format = {.name = "csv", .suffixes = {".csv"}, TABLE, .write = csv_write};
const Format tsv_format = {.name = "tsv", .suffixes = {".tsv", ".tab"}, TABLE, .write = tsv_write};
const Format txt_format = {.name = "txt", .suffixes = {".txt", ".dat"}, TABLE, .write = txt_write};
