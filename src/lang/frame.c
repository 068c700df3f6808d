/* frame.c: the trace that an error leaves as frames unwind, and the bound on recursion in C. */
#include "lang/frame.h"

#include <string.h>

static bool same_span(Span a, Span b) { return !memcmp(&a, &b, sizeof a); }

static void trace(Interp *interp, const Code *code, Span site) {
    if (!site.source) return;
    TraceEntry *last = interp->trace_count ? &interp->trace[interp->trace_count - 1] : NULL;
    if (last && last->code == code && same_span(last->site, site)) {
        last->times++;
    } else if (last && interp->trace_count == MAX_TRACE) {
        interp->trace_omitted += last->times; /* the outermost call is always kept */
        *last = (TraceEntry){code, site, 1};
    } else {
        interp->trace[interp->trace_count++] = (TraceEntry){code, site, 1};
    }
}

static bool starts_with_word(const char *text, const char *word) {
    size_t length = strlen(word);
    return !strncmp(text, word, length) && (text[length] == ':' || text[length] == ' ');
}

void name_builtin_in_error(Ctx *c, const Function *function, const Frame *caller) {
    bool called_by_library =
        caller && caller->code->in_library && !(caller->function && caller->function->native);
    bool is_public = function->is_builtin && function->code->name[0] != '_';
    if (is_public && !(function->flags & OWN_WORDS) && !called_by_library &&
        c->error.kind != ERR_INTERRUPT && !starts_with_word(c->error.message, function->code->name))
        error_prefix(c, "%s: ", function->code->name);
}

void frame_unwind(Interp *interp) {
    Ctx *c = interp->c;
    const Frame *frame = interp->frame;
    bool reported_at_call = same_span(c->error.span, frame->site);
    if (!interp->unwinding) {
        interp->trace_count = 0;
        interp->trace_omitted = 0;
        interp->unwinding = true;
        bool elsewhere = c->error.span.source != c->here.source ||
                         c->error.span.start < c->here.start || c->error.span.end > c->here.end;
        if (elsewhere && !reported_at_call) trace(interp, NULL, c->here);
    }
    if (!frame->code->in_library && (!reported_at_call || c->error.kind == ERR_LIMIT))
        trace(interp, frame->code, frame->site);
    else if (reported_at_call && frame->function)
        name_builtin_in_error(c, frame->function, frame->caller);
    frame_leave(interp);
}

bool reentry_begin(Interp *interp) {
    if (interp->reentry == MAX_REENTRY)
        return refuse(interp->c, ERR_LIMIT,
                      "recursion through built-ins is too deep: the limit is %d levels",
                      MAX_REENTRY);
    interp->reentry++;
    return true;
}
