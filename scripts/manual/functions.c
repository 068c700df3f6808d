/* functions.c: writes tns-functions.7 to standard output, from the help of every built-in.
 * A library file makes a section, which opens with the comment at the top of that file.
 * Run it from the root of the source tree. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "lang/array/array.h"

static const char preamble[] =
    ".TH TNS-FUNCTIONS 7 2026-12-25 tns\n"
    ".SH NAME\n"
    "tns\\-functions \\- the built-in functions of tns\n"
    ".SH DESCRIPTION\n"
    "Names, arguments and defaults are those of NumPy 2,\n"
    "or of PyTorch where NumPy has no such function.\n"
    "Where a function wants an array,\n"
    "a number, a range or a tuple of like-shaped arrays will do.\n"
    "Given a record, it applies to each field.\n"
    "A negative axis counts from the last.\n"
    "A parameter marked * takes any number of arguments,\n"
    "and those after it are given by name.\n"
    "Complex numbers have no order, so functions that need one refuse them.\n"
    ".PP\n"
    ".B help(name)\n"
    "shows an entry of this page.\n";

static void put_escaped(const char *text, size_t length) {
    for (const char *end = text + length; text < end; text++) {
        switch (*text) {
        case '\\': fputs("\\e", stdout); break;
        case '-': fputs("\\-", stdout); break;
        case '\'': fputs("\\(aq", stdout); break;
        case '^': fputs("\\(ha", stdout); break;
        case '~': fputs("\\(ti", stdout); break;
        default: putchar(*text);
        }
    }
}

/* Lines are filled, so they can be broken at any space; `names` are set in italics. */
static void put_prose(const char *text, size_t length, bool *quoted) {
    enum { WIDTH = 50 };
    for (size_t i = 0, column = 0; i < length; i++) {
        if (text[i] == ' ' && column >= WIDTH) {
            putchar('\n');
            column = 0;
            continue;
        }
        if (column++ == 0 && text[i] == '.') fputs("\\&", stdout);
        if (text[i] == '`')
            fputs((*quoted = !*quoted) ? "\\fI" : "\\fR", stdout);
        else
            put_escaped(text + i, 1);
    }
    putchar('\n');
}

/* Help is prose, and examples that are indented by two spaces. */
static void put_help(const char *help) {
    bool in_example = false, quoted = false;
    while (*help) {
        size_t length = strcspn(help, "\n");
        bool indented = strncmp(help, "  ", 2) == 0;
        if (indented != in_example) puts(indented ? ".IP\n.EX" : ".EE\n.IP");
        in_example = indented;
        if (indented) {
            if (help[2] == '.') fputs("\\&", stdout);
            put_escaped(help + 2, length - 2);
            putchar('\n');
        } else if (length) {
            put_prose(help, length, &quoted);
        }
        help += length + (help[length] == '\n');
    }
    if (in_example) puts(".EE");
}

static bool put_introduction(Ctx *c, const char *topic) {
    char line[256];
    snprintf(line, sizeof line, "scripts/lib/%s.tns", topic);
    FILE *file = fopen(line, "r");
    if (!file) return refuse(c, ERR_IO, "cannot read %s", line);
    bool quoted = false;
    while (fgets(line, sizeof line, file) && strncmp(line, "# ", 2) == 0)
        put_prose(line + 2, strcspn(line + 2, "\n"), &quoted);
    fclose(file);
    return true;
}

static const char *section_of(const BuiltinDoc *doc) {
    if (doc->topic) return doc->topic;
    for (const Builtin *row = elementwise_builtins; row->name; row++)
        if (strcmp(row->name, doc->name) == 0) return "elementwise primitives";
    return "language and files";
}

typedef struct {
    char name[64];
} Section;

typedef struct {
    Section sections[64];
    size_t count;
} Contents;

static bool list_section(Ctx *c, void *state, const BuiltinDoc *doc) {
    Contents *contents = state;
    for (size_t i = 0; i < contents->count; i++)
        if (strcmp(contents->sections[i].name, section_of(doc)) == 0) return true;
    if (contents->count == COUNT_OF(contents->sections))
        return refuse(c, ERR_LIMIT, "too many sections");
    snprintf(contents->sections[contents->count++].name, sizeof(Section), "%s", section_of(doc));
    return true;
}

typedef struct {
    const char *section;
    bool opened;
} Page;

static bool put_entry(Ctx *c, void *state, const BuiltinDoc *doc) {
    Page *page = state;
    if (strcmp(page->section, section_of(doc)) != 0) return true;
    if (!doc->help || !*doc->help) return refuse(c, ERR_VALUE, "%s has no help", doc->name);
    if (!strstr(doc->help, "\n  > ")) return refuse(c, ERR_VALUE, "%s has no example", doc->name);
    if (!page->opened) {
        fputs(".SH ", stdout);
        for (const char *letter = page->section; *letter; letter++) putchar(toupper(*letter));
        putchar('\n');
        page->opened = true;
        if (doc->topic && !put_introduction(c, doc->topic)) return false;
    }
    printf(".TP\n\\fB%s\\fR(", doc->name);
    put_escaped(doc->parameters, strlen(doc->parameters));
    puts(")");
    put_help(doc->help);
    return true;
}

int main(void) {
    Ctx c = {0};
    Contents contents = {0};
    bool ok = builtins_visit(&c, list_section, &contents);
    fputs(preamble, stdout);
    for (size_t i = 0; ok && i < contents.count; i++)
        ok = builtins_visit(&c, put_entry, &(Page){contents.sections[i].name, false});
    puts(".SH SEE ALSO\n.BR tns (1),\n.BR tns\\-language (7)");
    if (!ok) fprintf(stderr, "cannot write tns-functions.7: %s\n", c.error.message);
    return !ok || fflush(stdout) != 0;
}
