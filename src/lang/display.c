#include "lang/display.h"

#include <ctype.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/printable.h"
#include "base/terminal.h"
#include "base/wrap.h"
#include "lang/comparison.h"
#include "lang/display_array.h"
#include "lang/sparse.h"
#include "lang/weak.h"
#include "plan/ends.h"
#include "plan/engine.h"
#include "tensor/number_text.h"

enum {
    LINE_WIDTH = 100,     /* off a terminal, a longer record gets a line for each field */
    LONGEST_TUPLE = 1000, /* that a terminal gets whole; of a longer one, so many at each end: */
    TUPLE_EDGE = 3,
    LEAST_ROOM = 36,       /* beside a label, for an array or a container to start there */
    HANG = 2,              /* how far a value below its label is indented */
    LONGEST_TEXT = 1 << 28 /* sharing lets a small tuple stand for a boundless text */
};

#define UNBOUNDED SIZE_MAX

typedef struct {
    Show show;
    size_t width; /* the columns that are left */
} Style;

static bool add_value(Ctx *c, Text *out, Value v, Style style);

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

static Style narrower(Style style, size_t columns) {
    if (style.width != UNBOUNDED) style.width = style.width > columns ? style.width - columns : 0;
    return style;
}

/* What follows a label goes beside it if that leaves room enough, and otherwise below. */
static Style after_label(Style style, const Text *label) {
    Style beside = narrower(style, terminal_text_width(label->bytes, label->length));
    return beside.width >= LEAST_ROOM ? beside : narrower(style, HANG);
}

/* The label ends in a blank. */
static bool add_labelled(Ctx *c, Text *out, const Text *label, const char *text, Style style) {
    size_t indent = terminal_text_width(label->bytes, label->length);
    if (style.width == UNBOUNDED || indent + widest_line(text) <= style.width)
        return text_puts(c, out, label->bytes) && add_indented(c, out, text, indent);
    return text_printf(c, out, "%.*s\n%*s", (int)label->length - 1, label->bytes, HANG, "") &&
           add_indented(c, out, text, HANG);
}

/* A program that prints one element of an array is apt to want the next; a person, not. */
static bool add_element(Ctx *c, Text *out, Tensor *t, Show show) {
    Tensor *alone = show == SHOW_PLAIN ? tensor_retain(t) : tensor_ends(c, t, NULL);
    Scalar s;
    bool ok = tensor_item(c, alone, &s) && add_number(c, out, t->dtype, s);
    tensor_release(alone);
    return ok;
}

static bool add_array(Ctx *c, Text *out, Tensor *t, Style style) {
    if (t->rank == 0) return add_element(c, out, t, style.show);
    if (style.show == SHOW_PLAIN) return display_array(c, out, t, style.width);
    Text type = {0}, lists = {0};
    bool ok = add_type(c, &type, t, style.show, ' ') &&
              display_array(c, &lists, t, after_label(style, &type).width) &&
              add_labelled(c, out, &type, lists.bytes, style);
    text_free(&type);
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

/* On a terminal, a member of a kind that tns cannot hold need not hide the others. */
static bool add_member(Ctx *c, Text *out, Value member, Style style) {
    if (value_ok(member) || style.show == SHOW_PLAIN || c->error.kind != ERR_TYPE)
        return add_value(c, out, member, style);
    error_clear(c);
    return text_puts(c, out, "<unreadable>");
}

static bool add_field(Ctx *c, Text *out, const Record *r, size_t position, Style style) {
    Text name = {0}, value = {0};
    bool ok = display_field_name(c, &name, r->fields[position].name) &&
              add_member(c, &value, record_at(c, r, position), after_label(style, &name)) &&
              add_labelled(c, out, &name, value.bytes, style);
    text_free(&name);
    text_free(&value);
    return ok;
}

/* The members of a tuple or a record, each followed by a NUL. */
static bool add_members(Ctx *c, Text *members, Value v, Style style) {
    bool is_record = v.kind == V_RECORD, ok = true;
    size_t count = member_count(v);
    bool elides = !is_record && style.width != UNBOUNDED && count > LONGEST_TUPLE;
    for (size_t i = 0; ok && i < count; i++) {
        if (elides && i == TUPLE_EDGE) {
            ok = text_add(c, members, "...", sizeof "...");
            i = count - TUPLE_EDGE;
        }
        ok = ok && keep_going(c) &&
             (is_record ? add_field(c, members, v.record, i, style)
                        : add_value(c, members, v.tuple->items[i], style)) &&
             text_add(c, members, "", 1);
        if (members->length > LONGEST_TEXT)
            return refuse(c, ERR_LIMIT, "this value is too large to show: its text exceeds %s",
                          size_text(LONGEST_TEXT).text);
    }
    return ok;
}

/* Whether the members get a line each. Those of a tuple otherwise fill as many as they need. */
static bool is_tall(const Text *members, bool is_record, Style style) {
    if (!members->length) return false;
    if (memchr(members->bytes, '\n', members->length)) return true;
    if (style.width == UNBOUNDED) return is_record && members->length > LINE_WIDTH;
    size_t width = 0;
    for (size_t at = 0; at < members->length; at += strlen(members->bytes + at) + 1)
        width += widest_line(members->bytes + at) + strlen(", ");
    return is_record && width > style.width;
}

static bool add_container(Ctx *c, Text *out, Value v, Style style) {
    bool is_record = v.kind == V_RECORD;
    const char *closer = is_record ? "}" : v.tuple->count == 1 ? ",)" : ")";
    Style inner = narrower(style, 1 + strlen(closer));
    Text members = {0};
    bool ok = add_members(c, &members, v, inner) && text_puts(c, out, is_record ? "{" : "(");
    bool tall = is_tall(&members, is_record, style);
    for (size_t at = 0, used = 0; ok && at < members.length; at += strlen(members.bytes + at) + 1) {
        size_t width = widest_line(members.bytes + at);
        bool breaks = tall || used + width > inner.width;
        ok = (at == 0 || text_puts(c, out, breaks ? ",\n " : ", ")) &&
             add_indented(c, out, members.bytes + at, 1);
        used = (breaks ? 0 : used) + width + strlen(", ");
    }
    text_free(&members);
    return ok && text_puts(c, out, closer);
}

static bool add_value(Ctx *c, Text *out, Value v, Style style) {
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
    case V_ARRAY: return add_array(c, out, v.array, style);
    case V_STRING:
        return text_add_printable(c, out, v.string->bytes, v.string->length, PRINTABLE_QUOTED);
    case V_TUPLE:
    case V_RECORD: return add_container(c, out, v, style);
    case V_SPARSE: return display_sparse(c, out, v);
    case V_RANGE: return add_range(c, out, v.range);
    default: return text_printf(c, out, "<%s>", value_type(v).text);
    }
}

bool display_within(Ctx *c, Text *out, Value v, Show show, size_t width) {
    if (value_is_comparison(v)) return display_comparison(c, out, v, width, show == SHOW_DIM_TYPES);
    if (v.kind == V_STRING) {
        const String *s = v.string;
        return show == SHOW_PLAIN
                   ? text_add(c, out, s->bytes, s->length)
                   : text_add_printable(c, out, s->bytes, s->length, PRINTABLE_LINES);
    }
    if (v.kind == V_ARRAY && v.array->rank > 0 && show != SHOW_PLAIN)
        return add_type(c, out, v.array, show, '\n') && display_array(c, out, v.array, width);
    return add_value(c, out, v, (Style){show, width});
}
