#include "cli/rows.h"

#include <unistd.h>

#include "base/descriptor.h"
#include "base/interrupt.h"
#include "base/printable.h"
#include "cli/standard_output.h"
#include "io/target.h"
#include "lang/arrays.h"
#include "lang/display.h"
#include "plan/engine.h"
#include "tensor/number_text.h"

enum { BATCH = 1 << 16 }; /* bytes written at a time */

typedef struct {
    const char *path;
    Target target;
    Text waiting;
    Text label; /* starts each line, unless it is empty */
    /* The array being written. */
    DType dtype;
    int64_t columns, column;
} Rows;

static bool flush(Ctx *c, Rows *rows) {
    size_t size = rows->waiting.length;
    rows->waiting.length = 0;
    return keep_going(c) && (descriptor_write(c, rows->target.fd, rows->waiting.bytes, size) ||
                             blame_output(c, rows->path));
}

static bool flush_if_full(Ctx *c, Rows *rows) {
    return rows->waiting.length < BATCH || flush(c, rows);
}

static bool start_line(Ctx *c, Rows *rows) {
    return !rows->label.length ||
           (text_add(c, &rows->waiting, rows->label.bytes, rows->label.length) &&
            text_add(c, &rows->waiting, " ", 1));
}

static bool add_elements(Ctx *c, void *state, const void *bytes, size_t size) {
    Rows *rows = state;
    for (size_t at = 0, step = dtype_size(rows->dtype); at < size; at += step) {
        if (rows->column == 0 && !start_line(c, rows)) return false;
        if (++rows->column == rows->columns) rows->column = 0;
        char cell[NUMBER_TEXT_MAX];
        size_t length = number_text(cell, rows->dtype, (const char *)bytes + at, DIGITS_EXACT);
        cell[length] = rows->column ? ' ' : '\n';
        if (!text_add(c, &rows->waiting, cell, length + 1) || !flush_if_full(c, rows)) return false;
    }
    return true;
}

static bool add_array(Ctx *c, Rows *rows, Value v) {
    Tensor *t = value_to_tensor(c, v);
    if (!t) return false;
    rows->dtype = t->dtype;
    rows->columns = t->rank > 1 ? t->dims[t->rank - 1] : 1;
    bool ok = tensor_stream(c, t, add_elements, rows);
    tensor_release(t);
    return ok;
}

static bool add_value(Ctx *c, Rows *rows, Value v);

/* Takes the member's name off the label again. A tuple's items are numbered only under a name. */
static bool add_member(Ctx *c, Rows *rows, Value holder, size_t i) {
    Text *label = &rows->label;
    size_t stem = label->length;
    bool ok = keep_going(c) && text_add(c, label, ".", stem > 0);
    if (holder.kind == V_TUPLE) {
        ok = ok && (!stem || text_printf(c, label, "%zu", i)) &&
             add_value(c, rows, holder.tuple->items[i]);
    } else {
        const String *name = holder.record->fields[i].name;
        ok = ok && text_add_printable(c, label, name->bytes, name->length, PRINTABLE_LINE) &&
             add_value(c, rows, record_at(c, holder.record, i));
    }
    label->length = stem;
    return ok;
}

static bool add_value(Ctx *c, Rows *rows, Value v) {
    if (!value_ok(v)) return false;
    if (v.kind == V_ARRAY || v.kind == V_RANGE) return add_array(c, rows, v);
    if (v.kind == V_TUPLE || v.kind == V_RECORD) {
        size_t count = v.kind == V_TUPLE ? v.tuple->count : v.record->count;
        for (size_t i = 0; i < count; i++)
            if (!add_member(c, rows, v, i)) return false;
        return true;
    }
    Show show = v.kind == V_STRING && isatty(rows->target.fd) ? SHOW_TYPED : SHOW_PLAIN;
    return start_line(c, rows) && display_as(c, &rows->waiting, v, show) &&
           text_puts(c, &rows->waiting, "\n") && flush_if_full(c, rows);
}

bool rows_save(Ctx *c, const char *path, Value v) {
    if (!standard_output_flush(c)) return false;
    Rows rows = {.path = path};
    bool ok = (target_open(c, &rows.target, path) || blame_output(c, path)) &&
              add_value(c, &rows, v) && flush(c, &rows) &&
              (target_commit(c, &rows.target) || blame_output(c, path));
    target_close(&rows.target);
    text_free(&rows.waiting);
    text_free(&rows.label);
    return ok;
}
