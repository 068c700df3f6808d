#include "lang/display.h"

#include <ctype.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/printable.h"
#include "base/utf8.h"
#include "lang/display_array.h"
#include "lang/sparse.h"
#include "lang/weak.h"
#include "plan/engine.h"
#include "tensor/number_text.h"

enum {
    LINE_WIDTH = 100,      /* a longer record gets a line for each field */
    LONGEST_TEXT = 1 << 28 /* sharing lets a small tuple stand for a boundless text */
};

static bool add_value(Ctx *c, Text *out, Value v, Show show);

static bool add_number(Ctx *c, Text *out, DType dtype, Scalar s) {
    char number[NUMBER_TEXT_MAX];
    return text_add(c, out, number, number_text(number, dtype, &s, DIGITS_EXACT));
}

static bool add_type(Ctx *c, Text *out, const Tensor *t, Show show, char after) {
    return text_printf(c, out, show == SHOW_DIM_TYPES ? "\033[2m%s\033[0m%c" : "%s%c",
                       tensor_type(t).text, after);
}

/* Adds the lines of `text`, with all but the first moved to the right. */
static bool add_indented(Ctx *c, Text *out, const char *text, size_t indent) {
    for (const char *newline; (newline = strchr(text, '\n')); text = newline + 1)
        if (!text_add(c, out, text, (size_t)(newline - text)) ||
            !text_printf(c, out, "\n%*s", (int)indent, ""))
            return false;
    return text_puts(c, out, text);
}

static bool add_array(Ctx *c, Text *out, Tensor *t, Show show) {
    if (t->rank == 0) {
        Scalar s;
        return tensor_item(c, t, &s) && add_number(c, out, t->dtype, s);
    }
    if (show == SHOW_PLAIN) return display_array(c, out, t);
    Text lists = {0};
    bool ok = display_array(c, &lists, t) && add_type(c, out, t, show, ' ') &&
              add_indented(c, out, lists.bytes, strlen(tensor_type(t).text) + 1);
    text_free(&lists);
    return ok;
}

static bool add_range(Ctx *c, Text *out, const Range *r) {
    Int128 stop = r->start + (Int128)r->step * r->count;
    return text_printf(c, out, "range(%s, %s", integer_text(r->start).text,
                       integer_text(stop).text) &&
           (r->step == 1 || text_printf(c, out, ", %s", integer_text(r->step).text)) &&
           text_puts(c, out, ")");
}

static bool is_identifier(const String *s) {
    for (size_t i = 0; i < s->length; i++)
        if ((s->bytes[i] & 0x80) || !(isalnum(s->bytes[i]) || s->bytes[i] == '_')) return false;
    return s->length > 0 && !isdigit(s->bytes[0]);
}

bool display_field_name(Ctx *c, Text *out, const String *name) {
    Printable how = is_identifier(name) ? PRINTABLE_LINE : PRINTABLE_QUOTED;
    return text_add_printable(c, out, name->bytes, name->length, how) && text_puts(c, out, ": ");
}

static bool add_field(Ctx *c, Text *out, const Record *r, size_t position, Show show) {
    size_t start = out->length;
    Text value = {0};
    bool ok =
        display_field_name(c, out, r->fields[position].name) &&
        add_value(c, &value, record_at(c, r, position), show) &&
        add_indented(c, out, value.bytes, utf8_count(out->bytes + start, out->length - start));
    text_free(&value);
    return ok;
}

/* The members of a tuple or a record, each followed by a NUL. */
static bool add_members(Ctx *c, Text *members, Value v, Show show) {
    bool is_record = v.kind == V_RECORD, ok = true;
    size_t count = is_record ? v.record->count : v.tuple->count;
    for (size_t i = 0; ok && i < count; i++) {
        ok = keep_going(c) &&
             (is_record ? add_field(c, members, v.record, i, show)
                        : add_value(c, members, v.tuple->items[i], show)) &&
             text_add(c, members, "", 1);
        if (members->length > LONGEST_TEXT)
            return refuse(c, ERR_LIMIT, "this value is too large to show: its text exceeds %s",
                          size_text(LONGEST_TEXT).text);
    }
    return ok;
}

static bool add_container(Ctx *c, Text *out, Value v, Show show) {
    bool is_record = v.kind == V_RECORD;
    Text members = {0};
    bool ok = add_members(c, &members, v, show) && text_puts(c, out, is_record ? "{" : "(");
    bool tall = members.length && (memchr(members.bytes, '\n', members.length) ||
                                   (is_record && members.length > LINE_WIDTH));
    for (size_t at = 0; ok && at < members.length; at += strlen(members.bytes + at) + 1)
        ok = (at == 0 || text_puts(c, out, tall ? ",\n " : ", ")) &&
             add_indented(c, out, members.bytes + at, 1);
    text_free(&members);
    return ok && text_puts(c, out, is_record ? "}" : v.tuple->count == 1 ? ",)" : ")");
}

static bool add_value(Ctx *c, Text *out, Value v, Show show) {
    switch (v.kind) {
    case V_FAILURE: return false;
    case V_NONE: return text_puts(c, out, "none");
    case V_DTYPE: return text_puts(c, out, dtype_name(v.dtype));
    case V_BOOL: return text_puts(c, out, v.integer ? "true" : "false");
    case V_INT: return add_number(c, out, DT_I64, (Scalar){.i64 = v.integer});
    case V_WIDE: return text_puts(c, out, integer_text(v.wide->value).text);
    case V_FLOAT: return add_number(c, out, DT_F64, (Scalar){.f64 = v.real});
    case V_COMPLEX:
        return add_number(c, out, DT_C128, (Scalar){.c128 = {v.pair->real, v.pair->imag}});
    case V_ARRAY: return add_array(c, out, v.array, show);
    case V_STRING:
        return text_add_printable(c, out, v.string->bytes, v.string->length, PRINTABLE_QUOTED);
    case V_TUPLE:
    case V_RECORD: return add_container(c, out, v, show);
    case V_SPARSE: return display_sparse(c, out, v);
    case V_RANGE: return add_range(c, out, v.range);
    default: return text_printf(c, out, "<%s>", value_type(v).text);
    }
}

bool display_as(Ctx *c, Text *out, Value v, Show show) {
    if (v.kind == V_STRING) {
        const String *s = v.string;
        return show == SHOW_PLAIN
                   ? text_add(c, out, s->bytes, s->length)
                   : text_add_printable(c, out, s->bytes, s->length, PRINTABLE_LINES);
    }
    if (v.kind == V_ARRAY && v.array->rank > 0 && show != SHOW_PLAIN)
        return add_type(c, out, v.array, show, '\n') && display_array(c, out, v.array);
    return add_value(c, out, v, show);
}
