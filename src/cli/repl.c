#include "cli/repl.h"

#include "base/profile.h"
#include "cli/editor.h"
#include "cli/standard_output.h"
#include "lang/builtin.h"
#include "plan/async.h"
#include "tensor/map_guard.h"

static void run_entry(Ctx *c, Interp *interp, const Program *program) {
    Value v = interp_run(interp, program);
    if (value_ok(v) && !value_is_none(v) && standard_output_show(c, v))
        interp_bind(interp, "_", value_retain(v));
    standard_output_flush(c);
    if (!failed(c)) async_poll(c);
    map_guard_check(c);
    const char *name = builtin_name(v); /* a bare `exit` or `help` was meant to do something */
    if (name) session_note(interp_session(interp), "to call it, write %s()", name);
    value_release(v);
}

/* NULL if the entry is faulty or abandoned, or if there is none: then *ended says so. */
static Program *read_entry(Ctx *c, Interp *interp, Editor *editor, bool *ended) {
    Text entry = {0};
    Program *program = NULL;
    for (bool incomplete = true; incomplete;) {
        const char *line;
        profile_move(c, (Span){0});
        LineStatus status = editor_read(editor, entry.length ? "...> " : "tns> ", &line);
        profile_resume(c->profile);
        if (status == LINE_END) { /* within an entry, the error of its last parse stands */
            *ended = !entry.length;
            break;
        }
        error_clear(c);
        if (status == LINE_CANCELLED || !text_puts(c, &entry, line)) break;
        program = interp_parse(interp, "<repl>", entry.bytes, entry.length, &incomplete);
        if (program) break;
    }
    text_free(&entry);
    return program;
}

bool repl_run(Ctx *c, Interp *interp) {
    c->here = (Span){0};
    Editor *editor = editor_open(c, interp);
    if (!editor) return false;
    interp_session(interp)->out = stdout;
    interp_session(interp)->interactive = true;
    for (bool ended = false; !ended && !error_is_final(c);) {
        Program *program = read_entry(c, interp, editor, &ended);
        if (program) run_entry(c, interp, program);
        if (failed(c) && !error_is_final(c)) interp_report(interp, stderr);
        program_free(program);
    }
    editor_close(editor);
    return !failed(c);
}
