#include "cli/rows.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/printable.h"
#include "cli/standard_output.h"
#include "io/spell.h"
#include "lang/arrays.h"
#include "lang/display.h"
#include "lang/sparse.h"
#include "plan/engine.h"
#include "tensor/map_guard.h"

typedef struct {
    Output out;
    const char *path;
    Value whole; /* what is being written; a lone array is let go as it starts */
    Text label;  /* starts each line, unless it is empty */
    Text line;   /* scratch */
} Rows;

static bool start_line(Ctx *c, Rows *rows) {
    rows->line.length = 0;
    return !rows->label.length ||
           (text_add(c, &rows->line, rows->label.bytes, rows->label.length) &&
            text_add(c, &rows->line, " ", 1));
}

static bool add_array(Ctx *c, Rows *rows, Value v) {
    Tensor *t = start_line(c, rows) ? value_to_tensor(c, v) : NULL;
    if (!t) return false;
    NumberRows numbers = {.out = &rows->out,
                          .dtype = t->dtype,
                          .delimiter = ' ',
                          .width = t->rank > 1 ? t->dims[t->rank - 1] : 1,
                          .label = text_bytes(&rows->line)};
    if (rows->whole.kind == V_ARRAY) value_replace(&rows->whole, FAILURE);
    return tensor_drain(c, t, spell_rows, &numbers);
}

static bool add_entry(Ctx *c, void *state, const SparseEntry *entry) {
    Rows *rows = state;
    return start_line(c, rows) &&
           text_printf(c, &rows->line, "%" PRId64 " %" PRId64 " %s\n", entry->row, entry->column,
                       entry->value) &&
           output_bytes(c, &rows->out, text_bytes(&rows->line));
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
    if (v.kind == V_SPARSE)
        return sparse_visit(c, v, 0, sparse_data(v)->size, DIGITS_EXACT, add_entry, rows);
    if (v.kind == V_TUPLE || v.kind == V_RECORD) {
        size_t count = v.kind == V_TUPLE ? v.tuple->count : v.record->count;
        for (size_t i = 0; i < count; i++)
            if (!add_member(c, rows, v, i)) return false;
        return true;
    }
    Show show = v.kind == V_STRING && isatty(rows->out.target->fd) ? SHOW_TYPED : SHOW_PLAIN;
    return start_line(c, rows) && display_as(c, &rows->line, v, show) &&
           output_bytes(c, &rows->out, text_bytes(&rows->line)) && output_char(c, &rows->out, '\n');
}

/* Unlike a failure to compute or read the value, one to write it names the output. */
static bool drain_rows(Ctx *c, Output *self, const char *bytes, size_t size) {
    return descriptor_write(c, self->target->fd, bytes, size) ||
           blame_output(c, ((Rows *)self)->path);
}

bool rows_save(Ctx *c, const char *path, Value v) {
    Rows *rows = standard_output_flush(c) ? mem_alloc(c, sizeof *rows) : NULL;
    if (!rows) {
        value_release(v);
        return false;
    }
    rows->whole = v;
    Target target;
    rows->out.drain = drain_rows;
    rows->out.target = &target;
    rows->out.drained = rows->out.used = 0;
    rows->path = path;
    rows->label = rows->line = (Text){0};
    bool ok = (target_open(c, &target, path) || blame_output(c, path)) && add_value(c, rows, v) &&
              map_guard_check(c) && output_flush(c, &rows->out) &&
              (target_commit(c, &target) || blame_output(c, path));
    target_close(&target);
    value_release(rows->whole);
    text_free(&rows->line);
    text_free(&rows->label);
    mem_free(rows);
    return ok;
}
