#include "cli/repl/commands.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/terminal.h"
#include "base/wrap.h"
#include "cli/repl/glance.h"
#include "cli/repl/variables.h"
#include "cli/standard_output.h"
#include "lang/check/check.h"
#include "lang/core.h"
#include "lang/names.h"
#include "lang/tree.h"
#include "plan/async.h"
#include "plan/engine.h"

#define BLANKS " \t\r\n"

static size_t screen_width(void) { return (size_t)terminal_size(STDOUT_FILENO).columns; }

/* Writes `text` if it was `finished`, and frees it. */
static bool say(Ctx *c, Text *text, bool finished) {
    bool ok = finished && standard_output_write(c, text);
    text_free(text);
    return ok;
}

/* Takes `v`, shows it, and keeps it as `_`. */
static bool present(Ctx *c, Interp *interp, Value v) {
    if (value_ok(v) && !value_is_none(v) && standard_output_show(c, v))
        interp_bind(interp, "_", value_retain(v));
    standard_output_flush(c);
    const char *name = builtin_name(v); /* a bare `exit` or `help` was meant to do something */
    if (name) session_note(interp_session(interp), "to call it, write %s()", name);
    value_release(v);
    return !failed(c);
}

/* Code */

static bool run_code(Ctx *c, Interp *interp, CommandInput input) {
    return present(c, interp, interp_run(interp, input.program));
}

/* The top-level variable that an instruction assigns, or NULL. */
static const Symbol *assigned_by(const Instruction *in) {
    bool stores = in->opcode == DO_STORE || in->opcode == DO_STORE_PATH;
    return stores && in->n == NO_SLOT ? in->symbol : NULL;
}

/* Runs the program, and computes all of its result and of the variables that it assigns. */
static Value run_eagerly(Ctx *c, Interp *interp, const ParsedProgram *program) {
    Value v = interp_run(interp, program);
    Tensors arrays = {0};
    bool ok = value_ok(v) && tree_arrays(c, v, &arrays);
    for (size_t i = 0; ok && i < program->code->count; i++) {
        const Symbol *symbol = assigned_by(&program->code->instructions[i]);
        if (symbol && value_ok(symbol->variable)) ok = tree_arrays(c, symbol->variable, &arrays);
    }
    if (!ok || !async_wait(c, arrays.items, arrays.count)) value_replace(&v, FAILURE);
    tensors_free(&arrays);
    return v;
}

static bool add_duration(Ctx *c, Text *out, double seconds) {
    if (seconds < 0.9995e-3) return text_printf(c, out, "%.0f us", seconds * 1e6);
    if (seconds < 0.9995) return text_printf(c, out, "%.3g ms", seconds * 1e3);
    return text_printf(c, out, "%.2f s", seconds);
}

static bool time_code(Ctx *c, Interp *interp, CommandInput input) {
    if (!async_join(c)) return false;
    double began = clock_seconds();
    Value v = run_eagerly(c, interp, input.program);
    double spent = clock_seconds() - began;
    Text text = {0};
    return say(c, &text,
               present(c, interp, v) && text_puts(c, &text, "time: ") &&
                   add_duration(c, &text, spent) && text_puts(c, &text, "\n"));
}

static bool explain_code(Ctx *c, Interp *interp, CommandInput input) {
    if (!async_join(c)) return false;
    char *bytes = NULL;
    size_t length = 0;
    FILE *account = open_memstream(&bytes, &length);
    if (!account) return refuse(c, ERR_MEMORY, "out of memory");
    FILE *usual = engine_explain_to(c, account);
    Value v = run_eagerly(c, interp, input.program);
    engine_explain_to(c, usual);
    fclose(account);
    Text text = {0};
    const char *said = length ? bytes : "no kernel ran: there was nothing left to compute\n";
    if (value_ok(v)) say(c, &text, text_add_wrapped(c, &text, said, screen_width(), 4));
    free(bytes);
    if (failed(c)) value_replace(&v, FAILURE);
    return present(c, interp, v);
}

static bool type_code(Ctx *c, Interp *interp, CommandInput input) {
    const Code *code = input.program->code;
    for (const Instruction *in = code->instructions; in < code->instructions + code->count; in++)
        if (assigned_by(in) || in->opcode == DO_IMPORT)
            return refuse_at(c, in->span, ERR_SYNTAX,
                             ":type takes an expression, and sets nothing");
    Session *session = interp_session(interp);
    Random random = session->random;
    if (!check_begin(interp)) return false;
    Value type = check_conclude(session->check, interp_run(interp, input.program), NULL, NULL);
    check_end(interp);
    session->random = random;
    Text text = {0};
    bool ok = value_ok(type) && text_add_wrapped(c, &text, type.string->bytes, screen_width(), 1);
    value_release(type);
    return say(c, &text, ok && text_puts(c, &text, "\n"));
}

/* Files */

bool add_command_path(Ctx *c, Text *out, Chars typed) {
    const char *home = getenv("HOME");
    size_t skipped = home && typed.length >= 2 && !memcmp(typed.bytes, "~/", 2);
    return text_puts(c, out, skipped ? home : "") &&
           text_add(c, out, typed.bytes + skipped, typed.length - skipped);
}

static ParsedProgram *parse_script(Ctx *c, Interp *interp, const char *path) {
    ParsedProgram *program = interp_parse_file(interp, path);
    const char *extension = strrchr(path, '.');
    bool may_be_data = c->error.kind == ERR_SYNTAX || c->error.kind == ERR_LIMIT;
    if (may_be_data && extension && !strchr(extension, '/') && strcmp(extension, ".tns") != 0) {
        error_clear(c);
        refuse_at(c, (Span){0}, ERR_SYNTAX, ":load runs a script, and '%s' is not one", path);
        error_hint(c, "to read data, write x = load(\"%s\")", path);
    }
    return program;
}

static bool load_script(Ctx *c, Interp *interp, CommandInput input) {
    Chars typed = {input.text, strlen(input.text)};
    if (typed.length >= 2 && strchr("'\"", *input.text) &&
        input.text[typed.length - 1] == *input.text)
        typed = (Chars){input.text + 1, typed.length - 2};
    Text path = {0};
    ParsedProgram *program =
        add_command_path(c, &path, typed) ? parse_script(c, interp, path.bytes) : NULL;
    bool ok = program && present(c, interp, interp_run(interp, program));
    program_free(program);
    text_free(&path);
    return ok;
}

/* The session */

static bool list_variables(Ctx *c, Interp *interp, CommandInput input) {
    (void)input;
    Text text = {0};
    return say(c, &text, variables_table(c, &text, interp, screen_width()));
}

static bool choose_device(Ctx *c, Interp *interp, CommandInput input) {
    (void)interp;
    if (*input.text && !(async_join(c) && engine_switch(c, input.text))) return false;
    Text text = {0};
    return say(c, &text, text_printf(c, &text, "%s\n", engine_site_of(c, NULL)->name));
}

static bool quit(Ctx *c, Interp *interp, CommandInput input) {
    (void)input;
    interp_session(interp)->exit_status = 0;
    return refuse(c, ERR_EXIT, "exit");
}

/* Help */

static bool add_guide(Ctx *c, Text *out) {
    enum { USAGE_WIDTH = 17 };
    static const char *const keys[][2] = {
        {"?f  f?  help(f)", "describe a function; help() lists them all"},
        {"_", "the last result"},
        {"Tab", "complete a name, field, named argument or path"},
        {"Up  Ctrl-R", "recall an entry; search for one"},
        {"Ctrl-C", "stop the entry or the computation, and keep the variables"},
    };
    Text rows = {0};
    bool ok = true;
    for (const ReplCommand *command = repl_commands; ok && command->name; command++)
        ok = text_printf(c, &rows, "%s %-*s%s\n", command->name,
                         USAGE_WIDTH - 1 - (int)strlen(command->name), command->usage,
                         command->meaning);
    for (size_t i = 0; ok && i < COUNT_OF(keys); i++)
        ok = text_printf(c, &rows, "%-*s%s\n", USAGE_WIDTH, keys[i][0], keys[i][1]);
    ok = ok && text_add_wrapped(c, out, rows.bytes, screen_width(), USAGE_WIDTH);
    text_free(&rows);
    return ok;
}

/* `f?` and `?f()` ask about f, and so does `?x.f`. */
static Chars topic_in(const char *text) {
    size_t end = strlen(text);
    while (end && strchr("?() ", text[end - 1])) end--;
    size_t start = end;
    while (start && !strchr("?. ", text[start - 1])) start--;
    return (Chars){text + start, end - start};
}

static bool give_help(Ctx *c, Interp *interp, CommandInput input) {
    Text text = {0};
    Chars topic = topic_in(input.text);
    if (!topic.length || *topic.bytes == ':') return say(c, &text, add_guide(c, &text));
    Value name = value_string(c, topic.bytes, topic.length);
    bool ok = value_ok(name) && help_text(interp, &text, name);
    value_release(name);
    return say(c, &text, ok);
}

/* Dispatch */

const ReplCommand repl_commands[] = {
    {":help", TAKES_TOPIC, give_help, "[NAME]", "show this, or describe a function"},
    {":vars", TAKES_NOTHING, list_variables, "", "list the variables, computing nothing"},
    {":type", TAKES_CODE, type_code, "EXPR", "give its dtype and shape, without running it"},
    {":time", TAKES_CODE, time_code, "CODE", "compute all of it, and say how long that took"},
    {":explain", TAKES_CODE, explain_code, "CODE", "compute all of it, and show the kernels"},
    {":load", TAKES_PATH, load_script, "FILE", "run a script, and keep its variables"},
    {":device", TAKES_DEVICE, choose_device, "[NAME]", "show or choose the device that computes"},
    {":quit", TAKES_NOTHING, quit, "", "leave, as Ctrl-D and exit() do"},
    {0},
};

static const ReplCommand *const help_command = &repl_commands[0];
static const ReplCommand plain_code = {"", TAKES_CODE, run_code, "", ""};

static bool abbreviates(Chars name, const ReplCommand *command) {
    return !strncmp(command->name + 1, name.bytes, name.length);
}

static bool is_question(const char *text) {
    const char *end = text;
    while (is_name_byte(*end) || *end == '.') end++;
    return *text == '?' || (*end == '?' && !end[strspn(end, "?" BLANKS)]);
}

Invocation invocation_of(const char *entry) {
    const char *start = entry + strspn(entry, BLANKS);
    if (*start != ':')
        return (Invocation){is_question(start) ? help_command : &plain_code, {0}, entry};
    Invocation asked = {.name = {start + 1, strcspn(start + 1, BLANKS)}};
    asked.argument = asked.name.bytes + asked.name.length;
    asked.argument += strspn(asked.argument, " \t");
    int matches = 0;
    for (const ReplCommand *command = repl_commands; command->name; command++)
        if (abbreviates(asked.name, command)) asked.command = matches++ ? NULL : command;
    return asked;
}

static bool refuse_command(Ctx *c, Chars name) {
    char wanted[sizeof((Nearest *)0)->best];
    snprintf(wanted, sizeof wanted, ":%.*s", (int)name.length, name.bytes);
    refuse(c, ERR_NAME, "unknown command '%s'", wanted);
    Nearest nearest = {.wanted = wanted};
    for (const ReplCommand *command = repl_commands; command->name; command++)
        nearest_consider(&nearest, command->name);
    nearest_hint(c, &nearest);
    error_hint(c, ":help lists the commands");
    return false;
}

static bool suits(Ctx *c, const ReplCommand *command, bool has_argument) {
    if (has_argument && command->takes == TAKES_NOTHING)
        return refuse(c, ERR_SYNTAX, "%s takes no argument", command->name);
    if (has_argument || !isupper((unsigned char)*command->usage)) return true;
    refuse(c, ERR_SYNTAX, "%s needs an argument", command->name);
    error_hint(c, "write %s %s, to %s", command->name, command->usage, command->meaning);
    return false;
}

bool invocation_run(Interp *interp, Invocation asked, const ParsedProgram *program) {
    Ctx *c = interp->c;
    c->here = (Span){0};
    if (!asked.command) return refuse_command(c, asked.name);
    size_t length = strlen(asked.argument);
    while (length && strchr(BLANKS, asked.argument[length - 1])) length--;
    Text text = {0};
    bool ok = suits(c, asked.command, length > 0) && text_add(c, &text, asked.argument, length) &&
              asked.command->run(c, interp, (CommandInput){text.bytes, program});
    text_free(&text);
    return ok;
}
