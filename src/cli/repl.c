#include "cli/repl.h"

#include <ctype.h>
#include <string.h>

#include "base/profile.h"
#include "cli/repl/commands.h"
#include "cli/repl/editor.h"
#include "cli/repl/glance.h"
#include "cli/repl/paste_mode.h"
#include "cli/signals.h"
#include "device/linalg/long_call.h"
#include "plan/async.h"
#include "tensor/map_guard.h"

typedef struct {
    Ctx *c;
    Interp *interp;
    Editor *editor;
    Text entry;
    Text comment; /* the lines just before the entry, if that is all they were */
    bool ended;
} Repl;

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text + strspn(text, " \t"), start, strlen(start));
}

/* As IPython's %time, or sqlite3's .help. */
static bool is_foreign_command(const char *entry) {
    return (*entry == '%' || *entry == '.') && isalpha((unsigned char)entry[1]);
}

/* A comment is an entry of its own, until a definition follows and takes it for its help. */
static bool add_line(Repl *r, const char *line) {
    if (!r->entry.length) {
        if (starts_with(line, "#") && strcspn(line, "\n") + 1 >= strlen(line))
            return text_puts(r->c, &r->comment, line);
        bool is_described = r->comment.length && starts_with(line, "fn ");
        if (is_described && !text_puts(r->c, &r->entry, r->comment.bytes)) return false;
        r->comment.length = 0;
    }
    return text_puts(r->c, &r->entry, line);
}

/* Whether the entry surely goes on in lines that have been pasted. Parsing a long one at every
 * line would take quadratic time and memory. Its brackets are counted, or if a string or a comment
 * may hide some, scanned. */
static bool paste_goes_on(const Repl *r, const char *line, int *depth) {
    for (const char *at = line; *at; at++) *depth += !!strchr("([{", *at) - !!strchr(")]}", *at);
    if (!editor_has_more(r->editor)) return false;
    if (strpbrk(line, "#'\"")) *depth = glance_at(r->interp, r->entry.bytes).depth;
    return *depth > 0 || editor_sees_else(r->editor);
}

/* Reads lines until they make a whole entry, and parses its code, if it has any. False if it is
 * faulty or abandoned, or if there is none. */
static bool read_entry(Repl *r, ParsedProgram **program) {
    Ctx *c = r->c;
    r->entry.length = 0;
    int depth = 0;
    for (bool incomplete = true; incomplete && !*program;) {
        const char *line;
        profile_move(c, (Span){0});
        Error unfinished = c->error;
        error_clear(c);
        LineStatus status = editor_read(r->editor, &r->entry, &line);
        profile_resume(c->profile);
        if (status == LINE_END) {
            r->ended = !r->entry.length;
            if (!failed(c)) c->error = unfinished;
        }
        if (status != LINE_READ || !add_line(r, line) || !r->entry.length) return false;

        Invocation asked = invocation_of(r->entry.bytes);
        if (!asked.command || asked.command->takes != TAKES_CODE) return true;
        if (paste_goes_on(r, line, &depth)) continue;
        *program =
            interp_parse(r->interp, "<repl>", asked.argument, strlen(asked.argument), &incomplete);
    }
    if (!*program && starts_with(r->entry.bytes, "else"))
        error_hint(c, "the `if` has run: when typing, put `} else {` on one line");
    if (!*program && is_foreign_command(r->entry.bytes)) {
        c->error.hint[0] = '\0';
        error_hint(c, "commands start with a colon, and :help lists them");
    }
    return *program != NULL;
}

static void report(Repl *r) {
    signals_hold_interrupts(true);
    if (r->c->error.kind == ERR_INTERRUPT) fputc('\n', stderr); /* after the terminal's ^C */
    interp_report(r->interp, stderr);
    signals_hold_interrupts(false);
}

static void take_entry(Repl *r) {
    Ctx *c = r->c;
    ParsedProgram *program = NULL;
    bool is_whole = read_entry(r, &program);
    if (r->entry.length) editor_remember(r->editor, r->entry.bytes);
    if (is_whole && invocation_run(r->interp, invocation_of(r->entry.bytes), program))
        async_poll(c);
    if (is_whole) map_guard_check(c);
    if (c->error.kind == ERR_INTERRUPT) editor_discard(r->editor);
    if (failed(c) && !error_is_final(c)) report(r);
    program_free(program);
}

void repl_prepare(void) {
    paste_mode_begin();
    long_calls_allow_children();
}

void repl_run(Ctx *c, Interp *interp) {
    c->here = (Span){0};
    Repl r = {c, interp, .editor = editor_open(c, interp)};
    if (!r.editor) return;
    interp_session(interp)->out = stdout;
    interp_session(interp)->interactive = true;
    signals_survive_interrupts();
    while (!r.ended && !error_is_final(c)) take_entry(&r);
    text_free(&r.entry);
    text_free(&r.comment);
    editor_close(r.editor);
}
