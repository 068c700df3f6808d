#include "lang/comparison.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/columns.h"
#include "base/interrupt.h"
#include "base/printable.h"
#include "lang/display.h"
#include "lang/items.h"
#include "lang/weak.h"
#include "tensor/number_text.h"
#include "tensor/trace.h"

bool value_is_comparison(Value v) {
    if (v.kind != V_TUPLE) return v.kind == V_RECORD && value_ok(v.record->legend);
    for (size_t i = 0; i < v.tuple->count; i++)
        if (!value_is_comparison(v.tuple->items[i])) return false;
    return v.tuple->count > 0;
}

/* Rows */

static Value field(const Record *r, const char *name) {
    return record_peek(r, (size_t)record_find_text(r, name, strlen(name)));
}

typedef struct Walk {
    bool (*visit)(Ctx *c, struct Walk *self, const Record *row);
    Text name; /* of the row, as a path */
} Walk;

static bool add_step(Ctx *c, Text *name, Value whole, size_t i) {
    if (whole.kind == V_TUPLE) return text_printf(c, name, "[%zu]", i);
    const String *own = whole.record->fields[i].name;
    return text_puts(c, name, name->length ? "." : "") &&
           text_add_printable(c, name, own->bytes, own->length, PRINTABLE_LINE);
}

static bool walk_rows(Ctx *c, Walk *walk, Value v) {
    Value legend = v.kind == V_RECORD ? v.record->legend : NONE;
    if (legend.kind == V_RECORD) return keep_going(c) && walk->visit(c, walk, v.record);
    if (legend.kind == V_TUPLE) v = legend;
    size_t stem = walk->name.length;
    for (size_t i = 0; i < member_count(v); i++) {
        if (!add_step(c, &walk->name, v, i) || !walk_rows(c, walk, member_peek(v, i))) return false;
        walk->name.bytes[walk->name.length = stem] = '\0';
    }
    return true;
}

static bool row_agrees(Ctx *c, Walk *walk, const Record *row) {
    (void)walk;
    bool agrees;
    return value_to_bool(c, field(row, "agree"), &agrees) && agrees;
}

bool comparison_agrees(Ctx *c, Value comparison) {
    Walk walk = {.visit = row_agrees};
    bool agrees = walk_rows(c, &walk, comparison);
    text_free(&walk.name);
    return agrees;
}

/* The table */

static const Column columns[] = {
    {"name", false, 0}, {"result", false, 0}, {"type", false, 2},
    {"size", true, 1},  {"count", true, 0},   {"nans", true, 0},
    {"abs", true, 0},   {"rel", true, 4},     {"ulp", true, 3},
};

typedef enum { SAME, CLOSE, DIFFERS } Outcome;

typedef struct {
    Outcome outcome;
    double size, count, nans, abs, rel, ulp;
} Figures;

typedef struct {
    Walk walk;
    Columns table;
    Figures total;
    size_t rows, differing;
} Report;

static bool read_figures(Ctx *c, const Record *row, Figures *f) {
    static const char *const names[] = {"size", "count", "nans", "abs", "rel", "ulp"};
    double *places[] = {&f->size, &f->count, &f->nans, &f->abs, &f->rel, &f->ulp};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!value_to_double(c, field(row, names[i]), names[i], places[i])) return false;
    bool is_exact = f->abs == 0 && !field(row, "mismatch").string->length;
    f->outcome = !row_agrees(c, NULL, row) ? DIFFERS : is_exact ? SAME : CLOSE;
    return !failed(c);
}

/* A whole number is shown in full for as long as a double holds every digit. */
static bool add_figure(Ctx *c, Columns *table, double x, bool is_count) {
    char full[NUMBER_TEXT_MAX], brief[NUMBER_TEXT_MAX];
    snprintf(full, sizeof full, x == floor(x) && x < 0x1p53 ? "%.0f" : "%g", x);
    snprintf(brief, sizeof brief, "%.3g", x);
    return columns_add(c, table, full, is_count || strlen(full) <= strlen(brief) ? NULL : brief);
}

static bool add_cells(Ctx *c, Columns *table, const char *name, const char *type,
                      const Figures *f) {
    static const char *const outcomes[] = {"same", "close", "differs"};
    const double figures[] = {f->size, f->count, f->nans, f->abs, f->rel, f->ulp};
    enum { COUNTS = 3 };
    bool ok = columns_add(c, table, name, NULL) &&
              columns_add(c, table, outcomes[f->outcome], NULL) &&
              columns_add(c, table, type, NULL);
    for (size_t i = 0; ok && i < COUNT_OF(figures); i++)
        ok = f->size ? add_figure(c, table, figures[i], i < COUNTS)
                     : columns_add(c, table, "-", NULL);
    return ok;
}

static bool add_worst(Ctx *c, Text *remark, const Tuple *worst) {
    const Tuple *index = worst->items[0].tuple;
    bool ok = text_puts(c, remark, remark->length ? "; " : "");
    for (size_t i = 0; ok && i < index->count; i++)
        ok = text_puts(c, remark, i ? ", " : "worst at [") &&
             display_value(c, remark, index->items[i]);
    for (int side = 1; ok && side <= 2; side++) {
        Value v = worst->items[side];
        ok = text_puts(c, remark,
                       side == 2      ? " against "
                       : index->count ? "]: "
                                      : "") &&
             (v.kind == V_STRING ? text_add_printable(c, remark, v.string->bytes, v.string->length,
                                                      PRINTABLE_QUOTED)
                                 : display_value(c, remark, v));
    }
    return ok;
}

static void add_to_total(Figures *total, const Figures *f) {
    *total = (Figures){total->outcome > f->outcome ? total->outcome : f->outcome,
                       total->size + f->size,
                       total->count + f->count,
                       total->nans + f->nans,
                       fmax(total->abs, f->abs),
                       fmax(total->rel, f->rel),
                       fmax(total->ulp, f->ulp)};
}

static bool add_row(Ctx *c, Walk *walk, const Record *row) {
    Report *report = (Report *)walk;
    Figures f;
    if (!read_figures(c, row, &f)) return false;
    add_to_total(&report->total, &f);
    report->rows++;
    report->differing += f.outcome == DIFFERS;
    Value type = field(row->legend.record, "type"), worst = field(row->legend.record, "worst");
    bool has_worst = worst.kind == V_TUPLE && (f.count > 0 || f.abs > 0);
    Text remark = {0};
    bool ok = text_puts(c, &remark, field(row, "mismatch").string->bytes) &&
              (!has_worst || add_worst(c, &remark, worst.tuple)) &&
              add_cells(c, &report->table, walk->name.length ? walk->name.bytes : ".",
                        type.string->bytes, &f) &&
              columns_end_row(c, &report->table, remark.bytes, f.outcome == DIFFERS);
    text_free(&remark);
    return ok;
}

static bool add_total(Ctx *c, Report *report) {
    char remark[80];
    snprintf(remark, sizeof remark, "%zu of %zu differ%s", report->differing, report->rows,
             report->differing == 1 ? "s" : "");
    return add_cells(c, &report->table, "total", "-", &report->total) &&
           columns_end_row(c, &report->table, remark, report->differing > 0);
}

bool display_comparison(Ctx *c, Text *out, Value comparison, size_t width, bool color) {
    Report report = {.walk.visit = add_row,
                     .table = {.columns = columns, .count = COUNT_OF(columns)}};
    bool is_row = comparison.kind == V_RECORD && comparison.record->legend.kind == V_RECORD;
    bool ok = walk_rows(c, &report.walk, comparison) && (is_row || add_total(c, &report)) &&
              columns_text(c, &report.table, width, color, out);
    columns_free(&report.table);
    text_free(&report.walk.name);
    return ok;
}

/* For the library */

static Value as_comparison(Ctx *c, const Call *call) {
    Value v = value_retain(call->args[0]), legend = call->args[1];
    trace_disturb_capture(); /* a replay would give the fields without the legend */
    if (value_unshare(c, &v) && object_holds(c, v.object, legend))
        v.record->legend = value_retain(legend);
    else
        value_replace(&v, FAILURE);
    return v;
}

static Value try_member(Ctx *c, const Call *call) {
    const Record *r = call->args[0].record;
    size_t position = (size_t)record_find(r, call->args[1].string);
    Value parts[] = {record_visit(c, r, position), NONE, NONE};
    if (c->error.kind == ERR_TYPE) { /* any other error means damage */
        Error cause = c->error;
        error_clear(c);
        uint64_t checksum = member_checksum(record_peek(r, position));
        parts[0] = NONE;
        parts[1] = value_c_string(c, cause.message);
        parts[2] = checksum ? value_int((int64_t)checksum) : NONE;
    }
    Value all = failed(c) ? FAILURE : tuple_of(c, parts, COUNT_OF(parts));
    for (size_t i = 0; i < COUNT_OF(parts); i++) value_release(parts[i]);
    return all;
}

const Builtin comparison_builtins[] = {
    {"_as_comparison", "fields, legend", as_comparison, PURE, 0, "The record, shown as a table."},
    {"_try_member", "record, name", try_member, PURE, 0,
     "A member, which the record does not keep if it has to be read, and two nones; or none, why\n"
     "it cannot be read, and its checksum if it has one."},
    {0},
};
