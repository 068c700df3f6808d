#include "cli/repl/variables.h"

#include <string.h>

#include "base/memory.h"
#include "base/printable.h"
#include "base/terminal.h"
#include "base/wrap.h"
#include "lang/call.h"
#include "lang/display.h"
#include "tensor/node.h"

enum { GUTTER = 2, MOST_FIELDS = 40 };

typedef struct {
    Ctx *c;
    Text *out;
    size_t width, name_width, type_width;
} Table;

static void measure(void *state, const char *name, Value v) {
    Table *table = state;
    size_t name_width = terminal_string_width(name), type_width = strlen(value_type(v).text);
    if (name_width > table->name_width) table->name_width = name_width;
    if (type_width > table->type_width) table->type_width = type_width;
}

static bool add_array_state(Ctx *c, Text *out, Tensor *t) {
    NodeKind kind = node_base(t)->kind;
    double bytes = (double)t->size * dtypes[t->dtype].bits / 8;
    return text_printf(c, out, "%s%s", size_text(bytes).text,
                       kind == NODE_DATA   ? ""
                       : kind == NODE_FEED ? ", not yet read"
                                           : ", lazy");
}

static bool add_field_names(Ctx *c, Text *out, const Record *r) {
    bool ok = text_printf(c, out, "%zu field%s", r->count, r->count == 1 ? "" : "s");
    for (size_t i = 0; ok && i < r->count && i < MOST_FIELDS; i++) {
        const String *name = r->fields[i].name;
        ok = text_puts(c, out, i ? ", " : ": ") &&
             text_add_printable(c, out, name->bytes, name->length, PRINTABLE_LINE);
    }
    return ok && (r->count <= MOST_FIELDS || text_puts(c, out, ", ..."));
}

static bool add_detail(Ctx *c, Text *out, Value v, size_t width) {
    switch (v.kind) {
    case V_ARRAY: return add_array_state(c, out, v.array);
    case V_RECORD: return add_field_names(c, out, v.record);
    case V_TUPLE:
        return text_printf(c, out, "%zu item%s", v.tuple->count, v.tuple->count == 1 ? "" : "s");
    case V_STRING: {
        size_t length = terminal_text_fitting(v.string->bytes, v.string->length, width);
        return text_add_printable(c, out, v.string->bytes, length, PRINTABLE_QUOTED);
    }
    case V_FUNCTION: return v.function->wrapper || code_add_signature(c, out, v.function->code);
    case V_NONE:
    case V_SPARSE: return true;
    default: return display_value(c, out, v);
    }
}

static void add_row(void *state, const char *name, Value v) {
    const Table *table = state;
    Ctx *c = table->c;
    Text row = {0};
    if (!failed(c) &&
        text_printf(c, &row, "%s%*s%-*s", name,
                    (int)(table->name_width + GUTTER - terminal_string_width(name)), "",
                    (int)table->type_width + GUTTER, value_type(v).text) &&
        add_detail(c, &row, v, table->width)) {
        while (row.bytes[row.length - 1] == ' ') row.bytes[--row.length] = '\0';
        if (text_add_clipped(c, table->out, row.bytes, table->width))
            text_puts(c, table->out, "\n");
    }
    text_free(&row);
}

bool variables_table(Ctx *c, Text *out, Interp *interp, size_t width) {
    Table table = {c, out, .width = width};
    interp_visit_variables(interp, measure, &table);
    if (!table.name_width) return text_puts(c, out, "no variables yet\n");
    interp_visit_variables(interp, add_row, &table);
    return !failed(c);
}
