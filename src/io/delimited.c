/* delimited.c: CSV and its kin. They differ only in how they are written; table.c reads them all.
 * An array is rows of numbers, a record is columns under a header, and a tuple is its items one
 * after another, or one row if they are all single values. Like records share a header. */
#include <inttypes.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/printable.h"
#include "io/cells.h"
#include "io/spell.h"
#include "io/table.h"
#include "tensor/pager.h"
#include "tensor/spool.h"

typedef struct {
    const Writing *writing;
    char delimiter;
    int64_t width, column;
    const Item *above; /* the last record, whose header has been written */
} Sheet;

static bool end_cell(Ctx *c, Sheet *sheet) {
    if (++sheet->column == sheet->width) sheet->column = 0;
    return output_char(c, sheet->writing->output, sheet->column ? sheet->delimiter : '\n');
}

/* Bools are 0 and 1, which every reader of numbers takes. */
static DType written_dtype(const Tensor *t) {
    return dtype_kind(t->dtype) == KIND_BOOL ? DT_U8 : t->dtype;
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

/* Takes `t`. */
static bool stream_array(Ctx *c, Sheet *sheet, Tensor *t) {
    NumberRows rows = {.out = sheet->writing->output,
                       .dtype = written_dtype(t),
                       .delimiter = sheet->delimiter,
                       .width = sheet->width,
                       .column = sheet->column};
    bool ok = sheet->writing->stream(c, t, spell_rows, &rows);
    sheet->column = rows.column;
    return ok;
}

static bool write_cell(Ctx *c, Sheet *sheet, Item *item) {
    return item->kind == ITEM_STRING ? write_text(c, sheet, &item->string, false)
                                     : stream_array(c, sheet, item_take_array(item));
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
                          "column %s has %" PRId64 " row%s, but the first has %" PRId64, name.text,
                          length, length == 1 ? "" : "s", rows);
    }
    return true;
}

/* Every row needs a little of each column. So the arrays are spooled one after another, and a block
 * of rows at a time is gathered from them. */
typedef struct {
    const Item *record;
    char delimiter;
    size_t rows, row_size; /* of the arrays' elements */
    size_t block_rows;
    char *block; /* column after column */
} Fields;

enum { BLOCK_BYTES = 1 << 22 };

static size_t element_size(const Item *field) {
    return field->kind == ITEM_ARRAY ? dtype_size(field->array->dtype) : 0;
}

static void gather_block(Fields *fields, const Buffer *spooled, size_t first) {
    for (size_t i = 0, before = 0; i < fields->record->count; i++) {
        size_t size = element_size(&fields->record->members[i]);
        const char *from = spooled->data + before * fields->rows + first * size;
        memcpy(fields->block + before * fields->block_rows, from, fields->block_rows * size);
        pager_note(spooled, from, fields->block_rows * size);
        before += size;
    }
}

static char *spell_block(const void *state, size_t first, size_t count, char *out) {
    const Fields *fields = state;
    const Item *members = fields->record->members, *end = members + fields->record->count;
    for (size_t row = first; row < first + count; row++) {
        const char *column = fields->block;
        for (const Item *field = members; field < end; field++) {
            out = number_put(out, written_dtype(field->array), column + row * element_size(field));
            *out++ = fields->delimiter;
            column += fields->block_rows * element_size(field);
        }
        out[-1] = '\n';
    }
    return out;
}

static bool write_field(Ctx *c, Sheet *sheet, Item *field, size_t row, const char *element) {
    if (field->kind != ITEM_ARRAY)
        return write_cell(c, sheet, field->kind == ITEM_LIST ? &field->members[row] : field);
    char digits[NUMBER_TEXT_MAX];
    Bytes number = {digits, number_put(digits, written_dtype(field->array), element)};
    return output_bytes(c, sheet->writing->output, number) && end_cell(c, sheet);
}

static bool write_block(Ctx *c, Sheet *sheet, const Fields *fields, size_t first) {
    Item *members = fields->record->members, *end = members + fields->record->count;
    bool all_arrays = true;
    for (const Item *field = members; field < end; field++) all_arrays &= field->kind == ITEM_ARRAY;
    if (all_arrays)
        return spell_items(c, sheet->writing->output, fields->block_rows,
                           fields->record->count * NUMBER_TEXT_MAX, spell_block, fields);
    for (size_t row = 0; row < fields->block_rows; row++) {
        const char *column = fields->block;
        for (Item *field = members; field < end; field++) {
            if (!write_field(c, sheet, field, first + row, column + row * element_size(field)))
                return false;
            column += fields->block_rows * element_size(field);
        }
    }
    return keep_going(c);
}

static bool write_fields(Ctx *c, Sheet *sheet, Fields *fields, const Buffer *spooled) {
    size_t most = mem_piece(BLOCK_BYTES) / (fields->row_size + 1) + 1;
    Buffer *block = buffer_new(c, (fields->rows < most ? fields->rows : most) * fields->row_size);
    bool ok = block != NULL;
    for (size_t first = 0; ok && first < fields->rows; first += most) {
        fields->block = block->data;
        fields->block_rows = fields->rows - first < most ? fields->rows - first : most;
        gather_block(fields, spooled, first);
        ok = write_block(c, sheet, fields, first);
    }
    buffer_release(block);
    return ok;
}

static bool same_names(const Item *a, const Item *b) {
    if (a->count != b->count) return false;
    for (size_t i = 0; i < a->count; i++) {
        Bytes ours = text_bytes(&a->members[i].name), theirs = text_bytes(&b->members[i].name);
        if (bytes_size(ours) != bytes_size(theirs) || !bytes_start(ours, theirs)) return false;
    }
    return true;
}

static bool write_record(Ctx *c, Sheet *sheet, Item *record) {
    if (!item_unnest(c, record) || !check_columns(c, record)) return false;
    bool has_header = sheet->above && same_names(sheet->above, record);
    sheet->above = record;
    const Item *members = record->members, *end = members + record->count;
    Fields fields = {
        .record = record, .delimiter = sheet->delimiter, .rows = (size_t)column_length(members)};
    for (const Item *field = members; field < end; field++) fields.row_size += element_size(field);
    sheet->width = (int64_t)record->count;
    Spool spool = {0};
    size_t total;
    if (__builtin_mul_overflow(fields.rows, fields.row_size, &total)) total = INT64_MAX;
    bool ok = spool_expect(c, &spool, total);
    for (const Item *field = members; ok && field < end; field++)
        ok = (has_header || write_text(c, sheet, &field->name, true)) &&
             (field->kind != ITEM_ARRAY ||
              sheet->writing->stream(c, tensor_retain(field->array), spool_write, &spool));
    const Buffer *spooled = ok ? spool_contents(c, &spool) : NULL;
    ok = spooled && write_fields(c, sheet, &fields, spooled);
    spool_close(&spool);
    return ok;
}

static bool write_rows(Ctx *c, Sheet *sheet, Item *item) {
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

static bool csv_write(Ctx *c, const Writing *writing, Item *item) {
    return write_rows(c, &(Sheet){.writing = writing, .delimiter = ','}, item);
}

static bool tsv_write(Ctx *c, const Writing *writing, Item *item) {
    return write_rows(c, &(Sheet){.writing = writing, .delimiter = '\t'}, item);
}

static bool txt_write(Ctx *c, const Writing *writing, Item *item) {
    return write_rows(c, &(Sheet){.writing = writing, .delimiter = ' '}, item);
}

#define TABLE .text = true, .tabular = true, .read = table_read

const Format csv_format = {.name = "csv", .suffixes = {".csv"}, TABLE, .write = csv_write};
const Format tsv_format = {.name = "tsv", .suffixes = {".tsv", ".tab"}, TABLE, .write = tsv_write};
const Format txt_format = {.name = "txt", .suffixes = {".txt", ".dat"}, TABLE, .write = txt_write};
