#include "cli/summary.h"

#include <string.h>

#include "base/memory.h"
#include "base/printable.h"
#include "base/utf8.h"
#include "lang/array/statistics.h"
#include "lang/display.h"
#include "lang/sparse.h"
#include "lang/weak.h"
#include "tensor/number_text.h"

static const char *const titles[SUMMARY_COLUMNS] = {
    "name", "dtype", "shape", "size", "bytes", "min", "max", "mean", "std", "nan", "inf"};
enum { LEFT_ALIGNED = 3 }; /* the first columns; the rest hold numbers */

/* Starts a row's last cell, a remark that is often empty and belongs to no column. */
enum { REMARK = '\1' };

static bool add_cell(Ctx *c, Summary *s, const char *text) {
    size_t width = utf8_count(text, strlen(text));
    if (width > s->widths[s->column]) s->widths[s->column] = width;
    s->column++;
    return text_add(c, &s->cells, text, strlen(text) + 1);
}

static bool end_row(Ctx *c, Summary *s, const char *remark) {
    s->column = 0;
    return text_printf(c, &s->cells, "%c", REMARK) &&
           text_add_printable(c, &s->cells, remark, strlen(remark), PRINTABLE_LINE) &&
           text_add(c, &s->cells, "", 1);
}

static bool add_figure(Ctx *c, Summary *s, bool known, DType dtype, const void *figure) {
    char text[NUMBER_TEXT_MAX] = "-";
    if (known) number_text(text, dtype, figure, DIGITS_SIX);
    return add_cell(c, s, text);
}

static bool add_shape(Ctx *c, Summary *s, const Shape *sizes) {
    Text shape = {0};
    bool ok = text_puts(c, &shape, "[");
    for (int axis = 0; ok && axis < sizes->rank; axis++)
        ok = text_printf(c, &shape, "%s%s", axis ? ", " : "", integer_text(sizes->dims[axis]).text);
    ok = ok && text_puts(c, &shape, "]") && add_cell(c, s, shape.bytes);
    text_free(&shape);
    return ok;
}

/* The figures are those of `t`, whatever the shape. */
static bool add_row(Ctx *c, Summary *s, const char *name, Tensor *t, Shape shape,
                    const char *remark) {
    Statistics of;
    if (!statistics_of(c, t, &of)) return false;
    bool any = of.finite > 0;
    return add_cell(c, s, name) && add_cell(c, s, dtype_name(t->dtype)) &&
           add_shape(c, s, &shape) && add_cell(c, s, integer_text(t->size).text) &&
           add_cell(c, s, size_text((double)t->size * dtypes[t->dtype].bits / 8).text) &&
           add_figure(c, s, any, of.dtype, &of.min) && add_figure(c, s, any, of.dtype, &of.max) &&
           add_figure(c, s, any, DT_F64, &of.mean) && add_figure(c, s, any, DT_F64, &of.std) &&
           add_cell(c, s, integer_text(of.nans).text) &&
           add_cell(c, s, integer_text(of.infinities).text) && end_row(c, s, remark);
}

static bool add_array(Ctx *c, Summary *s, const char *name, Tensor *t) {
    bool is_complex = dtype_kind(t->dtype) == KIND_COMPLEX;
    return add_row(c, s, name, t, tensor_shape(t), is_complex ? "(of the magnitudes)" : "");
}

static bool add_sparse(Ctx *c, Summary *s, const char *name, Value v) {
    Tensor *data = sparse_data(v);
    char remark[64];
    snprintf(remark, sizeof remark, "(%s: of the %sstored entries)",
             sparse_part(v, "format").string->bytes,
             dtype_kind(data->dtype) == KIND_COMPLEX ? "magnitudes of the " : "");
    return add_row(c, s, name, data, sparse_shape(v), remark);
}

static bool add_value(Ctx *c, Summary *s, Text *name, Value v);

static void cut_back(Text *text, size_t length) { text->bytes[text->length = length] = '\0'; }

static bool add_fields(Ctx *c, Summary *s, Text *name, const Record *r, const char *joint) {
    size_t stem = name->length;
    bool ok = true;
    for (size_t i = 0; ok && i < r->count; i++, cut_back(name, stem)) {
        const String *field = r->fields[i].name;
        ok = text_puts(c, name, joint) &&
             text_add_printable(c, name, field->bytes, field->length, PRINTABLE_LINE) &&
             add_value(c, s, name, record_at(c, r, i));
    }
    return ok;
}

static bool add_items(Ctx *c, Summary *s, Text *name, const Tuple *t) {
    size_t stem = name->length;
    bool ok = true;
    for (size_t i = 0; ok && i < t->count; i++, cut_back(name, stem))
        ok = text_printf(c, name, "[%zu]", i) && add_value(c, s, name, t->items[i]);
    return ok;
}

static bool add_other(Ctx *c, Summary *s, const char *name, Value v) {
    Text text = {0};
    bool ok = display_value(c, &text, v) && add_cell(c, s, name) && end_row(c, s, text.bytes);
    text_free(&text);
    return ok;
}

/* A member of a kind that tns cannot hold is worth a row; a damaged one is an error. */
static bool add_unreadable(Ctx *c, Summary *s, const char *name) {
    if (c->error.kind != ERR_TYPE) return false;
    Error cause = c->error;
    error_clear(c);
    return add_cell(c, s, name) && end_row(c, s, cause.message);
}

static bool add_value(Ctx *c, Summary *s, Text *name, Value v) {
    if (!value_ok(v)) return add_unreadable(c, s, name->bytes);
    if (v.kind == V_ARRAY) return add_array(c, s, name->bytes, v.array);
    if (v.kind == V_SPARSE) return add_sparse(c, s, name->bytes, v);
    if (v.kind == V_RECORD && v.record->count) return add_fields(c, s, name, v.record, ".");
    if (v.kind == V_TUPLE && v.tuple->count) return add_items(c, s, name, v.tuple);
    return add_other(c, s, name->bytes, v);
}

static bool add_titles(Ctx *c, Summary *s) {
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        if (!add_cell(c, s, titles[i])) return false;
    return end_row(c, s, "");
}

bool summary_add(Ctx *c, Summary *s, const char *path, Value v, bool qualify) {
    bool has_fields = v.kind == V_RECORD && v.record->count;
    size_t path_length = has_fields && !qualify ? 0 : strlen(path), before = s->cells.length;
    Text name = {0};
    bool ok = (before || add_titles(c, s)) &&
              text_add_printable(c, &name, path, path_length, PRINTABLE_LINE) &&
              (has_fields ? add_fields(c, s, &name, v.record, qualify ? ":" : "")
                          : add_value(c, s, &name, v));
    text_free(&name);
    if (!ok) s->cells.length = before, s->column = 0;
    return ok;
}

bool summary_text(Ctx *c, const Summary *s, Text *out) {
    bool ok = true;
    int column = 0;
    for (size_t at = 0; ok && at < s->cells.length; at += strlen(s->cells.bytes + at) + 1) {
        const char *cell = s->cells.bytes + at;
        if (*cell == REMARK) {
            ok = text_printf(c, out, "%s%s\n", cell[1] ? "  " : "", cell + 1);
            column = 0;
            continue;
        }
        int padding = (int)(s->widths[column] - utf8_count(cell, strlen(cell)));
        int before = column < LEFT_ALIGNED ? 0 : padding;
        ok = text_printf(c, out, "%*s%s%*s", before + (column ? 2 : 0), "", cell, padding - before,
                         "");
        column++;
    }
    return ok;
}

void summary_free(Summary *s) { text_free(&s->cells); }
