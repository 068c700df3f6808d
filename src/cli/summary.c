#include "cli/summary.h"

#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/printable.h"
#include "base/terminal.h"
#include "base/utf8.h"
#include "lang/array/statistics.h"
#include "lang/display.h"
#include "lang/sparse.h"
#include "lang/weak.h"
#include "tensor/number_text.h"

/* Scripts cut these, so a new one goes last. */
static const Column columns[] = {
    {"name", false, 0}, {"dtype", false, 0}, {"shape", false, 0}, {"size", true, 1},
    {"bytes", true, 2}, {"min", true, 0},    {"max", true, 0},    {"mean", true, 5},
    {"std", true, 3},   {"nan", true, 0},    {"inf", true, 0},    {"histogram", false, 4},
};

static bool add_cell(Ctx *c, Summary *s, const char *text) {
    return columns_add(c, &s->table, text, NULL);
}

static bool end_row(Ctx *c, Summary *s, const char *remark) {
    return columns_end_row(c, &s->table, remark, false);
}

static bool add_blanks(Ctx *c, Summary *s, int count) {
    while (count && add_cell(c, s, "-")) count--;
    return !count;
}

static bool add_figure(Ctx *c, Summary *s, DType dtype, Scalar figure) {
    char text[NUMBER_TEXT_MAX], brief[NUMBER_TEXT_MAX];
    number_text(text, dtype, &figure, DIGITS_SIX);
    snprintf(brief, sizeof brief, "%.3g", scalar_to_double(dtype, figure));
    return columns_add(c, &s->table, text, strlen(brief) < strlen(text) ? brief : NULL);
}

static bool add_figures(Ctx *c, Summary *s, const Statistics *of) {
    if (!of->finite) return add_blanks(c, s, 4);
    return add_figure(c, s, of->dtype, of->min) && add_figure(c, s, of->dtype, of->max) &&
           add_figure(c, s, DT_F64, (Scalar){.f64 = of->mean}) &&
           add_figure(c, s, DT_F64, (Scalar){.f64 = of->std});
}

/* Heights round up, so a lone outlier shows. No mark is a blank, as that would part cells. */
static bool add_histogram(Ctx *c, Summary *s, const Histogram *h) {
    enum { LEVELS = 8, MIDDLE_DOT = 0xb7, EIGHTH_BLOCK = 0x2581 };
    static const char ascii[] = "_.:-=+*#@";
    int64_t most = 0;
    for (int i = 0; i < h->bins; i++) most = max_i64(most, h->counts[i]);
    if (!most) return add_blanks(c, s, 1);
    char bars[HISTOGRAM_BINS * UTF8_MAX_BYTES + 1] = "", *end = bars;
    bool utf8 = terminal_wants_utf8();
    for (int i = 0; i < h->bins; i++) {
        uint32_t level = (uint32_t)((h->counts[i] * LEVELS + most - 1) / most);
        uint32_t block = level ? EIGHTH_BLOCK + level - 1 : MIDDLE_DOT;
        end += utf8_encode(utf8 ? block : (uint32_t)ascii[level], end);
    }
    return add_cell(c, s, bars);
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
    Histogram histogram;
    if (!statistics_of(c, t, &of) || !histogram_of(c, t, &of, &histogram)) return false;
    double bytes = (double)t->size * dtypes[t->dtype].bits / 8;
    SummaryTotals *all = &s->totals;
    *all = (SummaryTotals){all->arrays + 1, all->size + t->size, all->nans + of.nans,
                           all->infinities + of.infinities, all->bytes + bytes};
    return add_cell(c, s, name) && add_cell(c, s, dtype_name(t->dtype)) &&
           add_shape(c, s, &shape) && add_cell(c, s, integer_text(t->size).text) &&
           add_cell(c, s, size_text(bytes).text) && add_figures(c, s, &of) &&
           add_cell(c, s, integer_text(of.nans).text) &&
           add_cell(c, s, integer_text(of.infinities).text) && add_histogram(c, s, &histogram) &&
           end_row(c, s, remark);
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
        if (!text_puts(c, name, joint) ||
            !text_add_printable(c, name, field->bytes, field->length, PRINTABLE_LINE))
            return false;
        Value member = record_visit(c, r, i);
        ok = add_value(c, s, name, member);
        value_release(member);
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

/* A column of a table may hold millions, so only a few strings get a row each. */
static bool is_many_words(Value v) {
    enum { FEW = 10 };
    if (v.kind != V_TUPLE || v.tuple->count <= FEW) return false;
    for (size_t i = 0; i < v.tuple->count; i++)
        if (v.tuple->items[i].kind != V_STRING) return false;
    return true;
}

static bool add_words(Ctx *c, Summary *s, const char *name, const Tuple *words) {
    const String *first = words->items[0].string;
    Text text = {0};
    bool ok = text_printf(c, &text, "%zu strings, starting with ", words->count) &&
              text_add_printable(c, &text, first->bytes, first->length, PRINTABLE_QUOTED) &&
              add_cell(c, s, name) && end_row(c, s, text.bytes);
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
    if (is_many_words(v)) return add_words(c, s, name->bytes, v.tuple);
    if (v.kind == V_TUPLE && v.tuple->count) return add_items(c, s, name, v.tuple);
    return add_other(c, s, name->bytes, v);
}

bool summary_add(Ctx *c, Summary *s, const char *path, Value v, bool qualify) {
    bool has_fields = v.kind == V_RECORD && v.record->count;
    size_t path_length = has_fields && !qualify ? 0 : strlen(path), before = s->table.cells.length;
    SummaryTotals totals = s->totals;
    Text name = {0};
    bool ok = text_add_printable(c, &name, path, path_length, PRINTABLE_LINE) &&
              (has_fields ? add_fields(c, s, &name, v.record, qualify ? ":" : "")
                          : add_value(c, s, &name, v));
    text_free(&name);
    if (!ok) s->table.cells.length = before, s->totals = totals;
    return ok;
}

static bool add_totals(Ctx *c, Summary *s) {
    const SummaryTotals *all = &s->totals;
    char arrays[160]; /* repeats the columns that a narrow terminal is the first to lose */
    snprintf(arrays, sizeof arrays, "%s arrays, %s elements, %s", integer_text(all->arrays).text,
             integer_text(all->size).text, size_text(all->bytes).text);
    return add_cell(c, s, "total") && add_blanks(c, s, 2) &&
           add_cell(c, s, integer_text(all->size).text) &&
           add_cell(c, s, size_text(all->bytes).text) && add_blanks(c, s, 4) &&
           add_cell(c, s, integer_text(all->nans).text) &&
           add_cell(c, s, integer_text(all->infinities).text) && end_row(c, s, arrays);
}

bool summary_text(Ctx *c, Summary *s, Text *out) {
    if (!s->table.cells.length) return true;
    s->table.columns = columns;
    s->table.count = COUNT_OF(columns);
    size_t width =
        terminal_is_on(STDOUT_FILENO) ? (size_t)terminal_size(STDOUT_FILENO).columns : SIZE_MAX;
    return (s->totals.arrays < 2 || add_totals(c, s)) &&
           columns_text(c, &s->table, width, terminal_wants_color(STDOUT_FILENO), out) &&
           text_puts(c, out, "\n");
}

void summary_free(Summary *s) { columns_free(&s->table); }
