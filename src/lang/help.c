/* help.c: what `help` says. */
#include <string.h>

#include "lang/call.h"
#include "lang/core.h"
#include "lang/names.h"

enum { LINE_WIDTH = 80 };

typedef struct {
    Text *out;
    const char *name;  /* that is looked for */
    size_t line_start; /* in `out` */
} Listing;

static bool list_name(Ctx *c, void *state, const BuiltinDoc *doc) {
    Listing *listing = state;
    Text *out = listing->out;
    if (out->length - listing->line_start + strlen(doc->name) >= LINE_WIDTH) {
        listing->line_start = out->length + 1;
        if (!text_puts(c, out, "\n ")) return false;
    }
    return text_printf(c, out, " %s", doc->name);
}

static bool list_all(Ctx *c, Text *out) {
    return text_puts(c, out,
                     "help(f) describes a function. The manual is `man tns`, `man tns-language`\n"
                     "and `man tns-functions`. The functions:\n ") &&
           builtins_visit(c, list_name, &(Listing){out, NULL, out->length - 1}) &&
           text_puts(c, out, "\n");
}

/* Stops the visit once it has found its function. */
static bool describe_if_named(Ctx *c, void *state, const BuiltinDoc *doc) {
    const Listing *listing = state;
    if (strcmp(doc->name, listing->name) != 0) return true;
    bool ok = text_printf(c, listing->out, "%s(%s)\n", doc->name, doc->parameters);
    for (const char *line = doc->help; ok && *line;) {
        int length = (int)strcspn(line, "\n");
        ok = text_printf(c, listing->out, "  %.*s\n", length, line);
        line += length + (line[length] == '\n');
    }
    return false;
}

bool help_text(Interp *interp, Text *out, Value topic) {
    Ctx *c = interp->c;
    if (value_is_none(topic)) return list_all(c, out);
    if (topic.kind == V_DTYPE)
        return text_printf(c, out, "%s(x)\n  Converts x to the dtype that NumPy calls %s.\n",
                           dtype_name(topic.dtype), dtypes[topic.dtype].long_name);
    const char *name = topic.kind == V_STRING ? topic.string->bytes : builtin_name(topic);
    if (name) {
        bool missing = builtins_visit(c, describe_if_named, &(Listing){out, name, 0});
        return missing ? refuse_unknown_name(interp, name) : !failed(c);
    }
    if (topic.kind == V_FUNCTION)
        return code_add_signature(c, out, topic.function->code) && text_puts(c, out, "\n");
    return refuse(c, ERR_TYPE, "the topic must be a function or its name, not %s",
                  value_type(topic).text);
}
