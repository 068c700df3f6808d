#include "cli/repl/complete.h"

#include <ctype.h>
#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "base/printable.h"
#include "cli/repl/commands.h"
#include "cli/repl/glance.h"
#include "device/drivers.h"
#include "lang/call.h"

typedef struct {
    Ctx *c;
    Interp *interp;
    Choices *choices;
} Search;

static void set_stem(const Search *s, const char *start) {
    s->choices->stem = (Chars){start, strlen(start)};
}

static void consider(void *search, const char *text) {
    const Search *s = search;
    choices_consider(s->c, s->choices, text, "");
}

static void consider_each(Search *s, const char *const *texts) {
    while (*texts) consider(s, *texts++);
}

/* Adds text as it is written between such quotes. With no quote, it is only made printable. */
static bool add_spelling(Ctx *c, Text *out, const char *bytes, size_t length, char quote) {
    if (!quote) return text_add_printable(c, out, bytes, length, PRINTABLE_LINE);
    Text quoted = {0};
    bool ok = text_add_printable(c, &quoted, bytes, length, PRINTABLE_QUOTED);
    for (size_t i = 1; ok && i + 1 < quoted.length; i++)
        ok = text_add(c, out, "\\", quote == '\'' && quoted.bytes[i] == quote) &&
             text_add(c, out, quoted.bytes + i, 1);
    text_free(&quoted);
    return ok;
}

/* Paths */

static void consider_file(Search *s, DIR *directory, const char *name, char quote) {
    Choices *choices = s->choices;
    bool wants_hidden = choices->stem.bytes[choices->hidden] == '.';
    if (!strcmp(name, ".") || (*name == '.' && !wants_hidden)) return;
    Text path = {0};
    struct stat status;
    if (text_add(s->c, &path, choices->stem.bytes, choices->hidden) &&
        add_spelling(s->c, &path, name, strlen(name), quote) &&
        !strncmp(path.bytes, choices->stem.bytes, choices->stem.length)) {
        bool is_directory = !fstatat(dirfd(directory), name, &status, 0) && S_ISDIR(status.st_mode);
        choices_consider(s->c, choices, path.bytes, is_directory ? "/" : "");
    }
    text_free(&path);
}

static void find_paths(Search *s, const char *typed, char quote) {
    const char *slash = strrchr(typed, '/');
    set_stem(s, typed);
    s->choices->hidden = slash ? (size_t)(slash + 1 - typed) : 0;
    s->choices->ending[0] = quote;
    Text path = {0};
    Chars folder = slash ? (Chars){typed, s->choices->hidden} : (Chars){".", 1};
    bool ok = quote ? text_add(s->c, &path, folder.bytes, folder.length)
                    : add_command_path(s->c, &path, folder);
    DIR *directory = ok ? opendir(path.bytes) : NULL;
    text_free(&path);
    if (!directory) return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        consider_file(s, directory, entry->d_name, quote);
    closedir(directory);
}

/* Fields */

static bool starts_with(const String *name, Chars start) {
    return name->length >= start.length && !memcmp(name->bytes, start.bytes, start.length);
}

static bool can_follow_dot(const String *name) {
    for (size_t i = 0; i < name->length; i++)
        if (!is_name_byte(name->bytes[i]) || (name->bytes[i] & 0x80)) return false;
    return name->length && !isdigit((unsigned char)*name->bytes);
}

/* The names that start with `start`, as in r["name"], each after `opening`. */
static void find_keys(Search *s, const Record *r, const char *opening, char quote,
                      const char *start) {
    size_t skipped = s->choices->hidden = strlen(opening);
    memcpy(s->choices->ending, (char[]){quote, ']', '\0'}, 3);
    for (size_t i = 0; i < r->count; i++) {
        const String *name = r->fields[i].name;
        Text key = {0};
        if (text_puts(s->c, &key, opening) &&
            add_spelling(s->c, &key, name->bytes, name->length, quote) &&
            !strncmp(key.bytes + skipped, start, strlen(start)))
            choices_add(s->c, s->choices, key.bytes, key.length);
        text_free(&key);
    }
}

/* If a name that suits cannot follow a dot, the dot gives way to a bracket. */
static void find_fields(Search *s, const Record *r, Chars word) {
    bool needs_brackets = false;
    for (size_t i = 0; i < r->count; i++) {
        const String *name = r->fields[i].name;
        needs_brackets |= starts_with(name, word) && !can_follow_dot(name);
    }
    if (needs_brackets && word.bytes[-1] == '.') {
        set_stem(s, word.bytes - 1);
        find_keys(s, r, "[\"", '"', word.bytes);
        return;
    }
    for (size_t i = 0; i < r->count; i++)
        if (can_follow_dot(r->fields[i].name)) consider(s, r->fields[i].name->bytes);
}

static bool consider_builtin(Ctx *c, void *search, const BuiltinDoc *doc) {
    consider(search, doc->name);
    return !failed(c);
}

static void consider_function(void *search, const char *name, Value v) {
    if (is_callable(v)) consider(search, name);
}

/* Any function is a method, so those are offered only once a letter narrows them down. */
static void find_members(Search *s, Value subject, Chars word) {
    static const char *const of_arrays[] = {"shape", "dtype", "ndim", "size", "device",
                                            "T",     "mT",    "real", "imag", NULL};
    static const char *const of_sparse[] = {"shape",   "dtype",  "ndim", "device", "T",
                                            "mT",      "format", "data", "row",    "col",
                                            "indices", "indptr", NULL};
    if (subject.kind == V_RECORD) find_fields(s, subject.record, word);
    if (s->choices->count) return;
    if (subject.kind != V_STRING && subject.kind != V_FUNCTION)
        consider_each(s, subject.kind == V_SPARSE ? of_sparse : of_arrays);
    if (!word.length) return;
    builtins_visit(s->c, consider_builtin, s);
    interp_visit_variables(s->interp, consider_function, s);
}

/* Names */

static void find_parameters(Search *s, Bracket call) {
    if (call.subject.kind != V_FUNCTION || call.subject.function->wrapper) return;
    const Code *code = call.subject.function->code;
    uint32_t given = (uint32_t)call.arguments;
    for (uint32_t i = given < code->rest ? given : code->rest; i < code->parameter_count; i++)
        if (i != code->rest && (i || code->locals[i].has_default))
            choices_consider(s->c, s->choices, code->locals[i].symbol->name->bytes, "=");
}

static void consider_variable(void *search, const char *name, Value v) {
    (void)v;
    consider(search, name);
}

static void find_names(Search *s, const Glance *seen) {
    static const char *const keywords[] = {"break",  "continue", "else",   "false", "fn",    "for",
                                           "import", "none",     "return", "true",  "while", NULL};
    bool starts_argument =
        seen->depth && *seen->innermost.at == '(' && (seen->before == '(' || seen->before == ',');
    if (starts_argument) find_parameters(s, seen->innermost);
    if (!seen->word.length) return;
    /* After the first argument, a parameter's name is far likelier than a built-in's. */
    if (s->choices->count && seen->innermost.arguments) {
        interp_visit_variables(s->interp, consider_variable, s);
    } else {
        interp_visit_names(s->interp, consider, s);
        consider_each(s, keywords);
    }
}

static void find_in_code(Search *s, const char *code) {
    Glance seen = glance_at(s->interp, code);
    Bracket inner = seen.innermost;
    bool at_key = seen.before == '[' && inner.subject.kind == V_RECORD;
    set_stem(s, seen.quote ? seen.quote + 1 : seen.word.bytes);
    if (seen.in_comment) return;
    if (seen.quote && at_key)
        find_keys(s, inner.subject.record, "", *seen.quote, seen.quote + 1);
    else if (seen.quote)
        find_paths(s, seen.quote + 1, *seen.quote);
    else if (at_key && !seen.word.length)
        find_keys(s, inner.subject.record, "\"", '"', "");
    else if (seen.before == '.')
        find_members(s, seen.subject, seen.word);
    else
        find_names(s, &seen);
}

/* Commands */

#define QUOTED(name) #name,

static void find_devices(Search *s) {
    static const char *const kinds[] = {"cpu", DRIVERS(QUOTED) NULL};
    consider_each(s, kinds); /* asking which there are would open them all */
}

static void find_in_command(Search *s, const char *typed) {
    Invocation asked = invocation_of(typed);
    if (!asked.name.bytes[asked.name.length]) {
        set_stem(s, asked.name.bytes - 1);
        for (const ReplCommand *command = repl_commands; command->name; command++)
            consider(s, command->name);
        s->choices->ending[0] = ' ';
        return;
    }
    if (!asked.command) return;
    set_stem(s, asked.argument);
    if (asked.command->takes == TAKES_PATH) find_paths(s, asked.argument, '\0');
    if (asked.command->takes == TAKES_DEVICE) find_devices(s);
    if (asked.command->takes == TAKES_CODE || asked.command->takes == TAKES_TOPIC)
        find_in_code(s, asked.argument);
}

bool complete(Interp *interp, const char *typed, Choices *choices) {
    Search search = {interp->c, interp, choices};
    if (typed[strspn(typed, " \t")] == ':')
        find_in_command(&search, typed);
    else
        find_in_code(&search, typed);
    choices_settle(choices);
    return !failed(interp->c);
}
