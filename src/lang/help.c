/* help.c: what `help` says. For a terminal, it is fitted to the width. */
#include <string.h>

#include "base/printable.h"
#include "base/terminal.h"
#include "base/wrap.h"
#include "lang/call.h"
#include "lang/core.h"
#include "lang/names.h"

enum { USUAL_WIDTH = 80, INDENT = 2, MOST_SUGGESTED = 8 };

typedef struct {
    Text *out;
    size_t width;     /* SIZE_MAX leaves the lines as they were written */
    const char *name; /* that is looked for */
    int suggested;
} Page;

static bool add_paragraph(Ctx *c, const Page *page, Text *paragraph, size_t hang) {
    bool ok = !paragraph->length ||
              (text_add_wrapped(c, page->out, paragraph->bytes, page->width, hang) &&
               text_puts(c, page->out, "\n"));
    paragraph->length = 0;
    return ok;
}

/* Prose that is too wide is filled anew. Indented lines are examples, and are never joined. */
static bool add_body(Ctx *c, const Page *page, const char *text) {
    bool ok = true, refills = widest_line(text) + INDENT > page->width;
    Text paragraph = {0};
    for (const char *line = text, *next; ok && *line; line = next) {
        int length = (int)strcspn(line, "\n");
        next = line + length + (line[length] == '\n');
        bool is_prose = length && *line != ' ';
        bool runs_on = refills && is_prose && *next && !strchr(" \n", *next);
        ok = text_printf(c, &paragraph, "%*s%.*s", paragraph.length ? 1 : INDENT, "", length,
                         line) &&
             (runs_on || add_paragraph(c, page, &paragraph, is_prose ? 0 : 2 * INDENT));
    }
    text_free(&paragraph);
    return ok;
}

/* Frees `heading`, which is good if it was `finished`. */
static bool add_entry(Ctx *c, const Page *page, Text *heading, bool finished, const char *body) {
    bool ok =
        finished && add_paragraph(c, page, heading, (size_t)2 * INDENT) && add_body(c, page, body);
    text_free(heading);
    return ok;
}

/* Built-ins */

static bool list_name(Ctx *c, void *names, const BuiltinDoc *doc) {
    return text_printf(c, names, " %s", doc->name);
}

static bool list_all(Ctx *c, Page page) {
    if (page.width == SIZE_MAX) page.width = USUAL_WIDTH;
    Text text = {0};
    bool ok = text_puts(c, &text,
                        "help(f) describes a function. The manual is `man tns`, `man tns-language` "
                        "and `man tns-functions`. The functions:\n ") &&
              builtins_visit(c, list_name, &text) && add_paragraph(c, &page, &text, 0);
    text_free(&text);
    return ok;
}

/* Stops the visit once it has found its function. */
static bool describe_if_named(Ctx *c, void *state, const BuiltinDoc *doc) {
    const Page *page = state;
    if (strcmp(doc->name, page->name) != 0) return true;
    Text heading = {0};
    add_entry(c, page, &heading, text_printf(c, &heading, "%s(%s)", doc->name, doc->parameters),
              doc->help);
    return false;
}

static bool suggest_if_alike(Ctx *c, void *state, const BuiltinDoc *doc) {
    Page *page = state;
    if (!strstr(doc->name, page->name)) return true;
    return text_printf(c, page->out, "%s%s", page->suggested ? ", " : "", doc->name) &&
           ++page->suggested < MOST_SUGGESTED;
}

static bool refuse_topic(Interp *interp, const char *name) {
    Ctx *c = interp->c;
    Text alike = {0};
    Page list = {&alike, .name = name};
    if (*name) builtins_visit(c, suggest_if_alike, &list);
    refuse_unknown_name(interp, name);
    if (list.suggested > 1) c->error.hint[0] = '\0'; /* several leads are better than one */
    if (list.suggested) error_hint(c, "did you mean %s?", alike.bytes);
    error_hint(c, "help() lists the functions");
    text_free(&alike);
    return false;
}

/* A user's functions */

/* The parameters as they were written, from the `(` to its partner, on one line. */
static bool add_parameters(Ctx *c, Text *out, const char *definition) {
    const char *start = strchr(definition, '('), *at = start;
    Text line = {0};
    bool ok = true;
    char quote = '\0';
    for (int depth = 0; ok && *at && (at == start || depth); at++) {
        if (!quote && *at == '#' && strchr(at, '\n')) at = strchr(at, '\n');
        if (!quote && *at == '\n') {
            at += strspn(at + 1, " \t");
            ok = text_add(c, &line, " ", line.bytes[line.length - 1] == ',' && at[1] != ')');
            continue;
        }
        size_t length = quote && *at == '\\' && at[1] ? 2 : 1;
        ok = text_add(c, &line, at, length);
        if (!quote) depth += (*at == '(') - (*at == ')');
        if (*at == '"' || *at == '\'') quote = (char)(!quote ? *at : quote == *at ? '\0' : quote);
        at += length - 1;
    }
    ok = ok && text_add_printable(c, out, line.bytes, line.length, PRINTABLE_LINE);
    text_free(&line);
    return ok;
}

static const char *line_start(const char *source, const char *at) {
    while (at > source && at[-1] != '\n') at--;
    return at;
}

/* The comment right above the line that `definition` is on, less its marks. */
static bool add_comment(Ctx *c, Text *out, const char *source, const char *definition) {
    const char *end = line_start(source, definition), *line = end;
    for (const char *above; line > source; line = above) {
        above = line_start(source, line - 1);
        if (above[strspn(above, " \t")] != '#' || !strncmp(above, "#!", 2)) break;
    }
    bool ok = text_puts(c, out, "");
    for (; ok && line < end; line += strcspn(line, "\n") + 1) {
        line += strspn(line, " \t") + 1;
        line += *line == ' ';
        ok = text_add_printable(c, out, line, strcspn(line, "\r\n"), PRINTABLE_LINES) &&
             text_puts(c, out, "\n");
    }
    return ok;
}

static bool describe_code(Interp *interp, const Page *page, const Code *code) {
    Ctx *c = interp->c;
    Text heading = {0}, comment = {0};
    if (!code->definition.source)
        return add_entry(c, page, &heading, code_add_signature(c, &heading, code), "");
    const char *source = source_at(&interp->sources, code->definition.source)->text.bytes;
    const char *definition = source + code->definition.focus;
    bool ok = text_puts(c, &heading, code_title(code)) && add_parameters(c, &heading, definition) &&
              add_comment(c, &comment, source, definition);
    ok = add_entry(c, page, &heading, ok, comment.bytes);
    text_free(&comment);
    return ok;
}

/* Topics */

static bool describe_value(Interp *interp, Page page, Value topic) {
    Ctx *c = interp->c;
    if (topic.kind == V_DTYPE) {
        const char *name = dtype_name(topic.dtype);
        Text heading = {0}, body = {0};
        bool ok =
            text_printf(c, &heading, "%s(x)", name) &&
            text_printf(c, &body,
                        "Converts x to the dtype that NumPy calls %s.\n  > %s([0, 1]).dtype\n  %s",
                        dtypes[topic.dtype].long_name, name, name);
        ok = add_entry(c, &page, &heading, ok, body.bytes);
        text_free(&body);
        return ok;
    }
    if (topic.kind != V_FUNCTION)
        return refuse(c, ERR_TYPE, "the topic must be a function or its name, not %s",
                      value_type(topic).text);
    if (topic.function->wrapper)
        return text_printf(c, page.out, "made by %s from:\n", builtin_name(topic)) &&
               describe_value(interp, page, topic.function->initial[0]);
    if (!(page.name = builtin_name(topic)))
        return describe_code(interp, &page, topic.function->code);
    builtins_visit(c, describe_if_named, &page);
    return !failed(c);
}

static bool describe_name(Interp *interp, Page page, const String *name) {
    Ctx *c = interp->c;
    Value v = interp_callee(interp, name->bytes, name->length);
    Value variable = interp_variable(interp, name->bytes, name->length);
    bool is_data = value_ok(variable) && !is_callable(variable);
    if (is_data &&
        !text_printf(c, page.out, "%s is a variable: %s\n", name->bytes, value_type(variable).text))
        return false;
    if (is_callable(v)) return describe_value(interp, page, v);
    if (is_data) return true;
    if (v.kind == V_FLOAT)
        return text_printf(c, page.out, "%s is a constant: %.16g\n", name->bytes, v.real);
    return refuse_topic(interp, name->bytes);
}

bool help_text(Interp *interp, Text *out, Value topic) {
    int fd = fileno(interp->session.out);
    Page page = {out, .width = terminal_is_on(fd) ? (size_t)terminal_size(fd).columns : SIZE_MAX};
    return value_is_none(topic)     ? list_all(interp->c, page)
           : topic.kind == V_STRING ? describe_name(interp, page, topic.string)
                                    : describe_value(interp, page, topic);
}
