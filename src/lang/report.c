/* report.c: shows an error, with its line of source and the calls that led to it. */
#include <string.h>

#include "base/printable.h"
#include "lang/call.h"
#include "tensor/map_guard.h"

static bool add_line(Ctx *c, Text *out, const char *label, const char *text) {
    return text_puts(c, out, label) &&
           text_add_printable(c, out, text, strlen(text), PRINTABLE_LINES) &&
           text_puts(c, out, "\n");
}

static bool add_trace_entry(Ctx *c, Text *out, const Sources *sources, const TraceEntry *entry) {
    bool ok = !entry->code ? text_puts(c, out, "  computed when it was needed at ")
              : !entry->code->is_function
                  ? text_puts(c, out, "  in a file imported at ")
                  : text_printf(c, out, "  in %s, called at ", code_title(entry->code));
    return ok && source_add_place(c, out, sources, entry->site) &&
           (entry->times == 1 || text_printf(c, out, " (%ld times)", entry->times)) &&
           text_puts(c, out, "\n");
}

static bool add_trace(Ctx *c, Text *out, const Interp *interp) {
    for (int i = 0; interp->unwinding && i < interp->trace_count; i++) {
        if (i == MAX_TRACE - 1 && interp->trace_omitted &&
            !text_printf(c, out, "  ... and %ld more calls\n", interp->trace_omitted))
            return false;
        if (!add_trace_entry(c, out, &interp->sources, &interp->trace[i])) return false;
    }
    return true;
}

static bool add_report(Ctx *c, Text *out, const Interp *interp, const Error *error) {
    const Sources *sources = &interp->sources;
    bool has_place = error->span.source != 0;
    return (has_place ? source_add_place(c, out, sources, error->span)
                      : text_puts(c, out, "tns")) &&
           add_line(c, out, ": error: ", error->message) &&
           (!has_place || source_add_excerpt(c, out, sources, error->span)) &&
           (!error->hint[0] || add_line(c, out, "  hint: ", error->hint)) &&
           add_trace(c, out, interp);
}

int interp_report(Interp *interp, FILE *stream) {
    Ctx *c = interp->c;
    map_guard_check(c);
    Error error = c->error;
    bool silent = error.kind == ERR_EXIT || error.kind == ERR_CLOSED_PIPE;
    if (!silent) {
        Text text = {0};
        fflush(interp->session.out);
        fputs(add_report(c, &text, interp, &error) ? text.bytes : "tns: error: out of memory\n",
              stream);
        text_free(&text);
    }
    error_clear(c);
    interp->unwinding = false;
    return silent ? interp->session.exit_status : error.kind == ERR_ASSERT ? 1 : 2;
}
