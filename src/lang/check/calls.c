/* calls.c: calls of functions that are written in tns, and recursion.
 * A recursion that depends on data, or goes on for long, is summarised: the function is run on
 * arguments that stand for those of every deeper call, and such a call gives the result so far,
 * until neither grows. */
#include "base/memory.h"
#include "base/stack.h"
#include "lang/check/flow.h"
#include "lang/frame.h"

typedef struct {
    Path *arguments;
    Value result;
    int rounds;
    bool grew;
} Summary;

/* What is known of one of the program's own functions or files. */
typedef struct Notes {
    struct Notes *next;
    const Code *code;
    int active;                /* calls of it */
    uint64_t began, allowance; /* of the outermost */
    Summary *summary;
    struct {
        Path *arguments;
        Value result;
        uint64_t epoch;
    } latest;
    bool passed[]; /* by instruction */
} Notes;

static Notes *notes_on(Check *k, const Code *code) {
    Notes *notes = k->notes;
    while (notes && notes->code != code) notes = notes->next;
    if (notes || !(notes = mem_zeroed(k->c, 1, sizeof *notes + code->count))) return notes;
    notes->next = k->notes;
    notes->code = code;
    return k->notes = notes;
}

static void forget_latest(Notes *notes) {
    path_free(notes->latest.arguments);
    notes->latest.arguments = NULL;
    value_replace(&notes->latest.result, FAILURE);
}

void notes_free(Check *k) {
    for (Notes *notes; (notes = k->notes); mem_free(notes)) {
        k->notes = notes->next;
        forget_latest(notes);
    }
}

static bool must_summarise(const Check *k, const Notes *notes) {
    if (!notes->active) return false;
    for (const Walk *w = k->walk; w; w = w->caller) {
        if (has_other_paths(w)) return true;
        if (w->frame->code == notes->code) break;
    }
    return k->work - notes->began > notes->allowance;
}

static bool run_round(Check *k, Frame *frame, Notes *notes, Summary *s) {
    path_restore(k, s->arguments, frame);
    Value v = walk_frame(k, frame, notes->passed), before = value_retain(s->result);
    if (value_ok(v) && join_into(k, &s->result, v) && !identical(s->result, before)) {
        s->grew = true;
        if (s->rounds > MAX_ROUNDS) value_replace(&s->result, anything(k->c));
    }
    value_release(before);
    if (k->c->error.kind == ERR_EXIT) error_forgive(k);
    return !failed(k->c);
}

static Value summarise(Check *k, Frame *frame, Notes *notes) {
    Summary s = {path_capture(k, frame), .grew = true};
    notes->summary = &s;
    k->summaries++;
    for (bool ok = s.arguments; ok && s.grew; s.rounds++) {
        s.grew = false;
        ok = run_round(k, frame, notes, &s);
    }
    k->summaries--;
    notes->summary = NULL;
    path_free(s.arguments);
    if (failed(k->c)) value_replace(&s.result, FAILURE);
    return value_ok(s.result) ? s.result : dead_end(k);
}

static Value consult(Check *k, const Frame *frame, Summary *s) {
    if (!path_absorb(k, s->arguments, frame, s->rounds > MAX_ROUNDS, &s->grew)) return FAILURE;
    return value_ok(s->result) ? value_retain(s->result) : dead_end(k);
}

static bool repeats_latest(Check *k, const Frame *frame, const Notes *notes) {
    const Path *before = notes->latest.arguments;
    bool same = before && notes->latest.epoch == k->epoch;
    for (size_t i = 0; same && i < before->count; i++) {
        Value joint = join(k, before->values[i], frame->slots[i]);
        same = identical(joint, before->values[i]);
        value_release(joint);
    }
    return same;
}

/* Functions that call the next in both arms of a branch would take exponential time. So once
 * there has been much work, a call like the one before gives the same result. */
static Value call_or_recall(Check *k, Frame *frame, Notes *notes) {
    enum { MUCH_WORK = 1 << 17 };
    if (k->work < MUCH_WORK || k->summaries || !frame->function)
        return walk_frame(k, frame, notes->passed);
    if (repeats_latest(k, frame, notes)) return value_retain(notes->latest.result);
    uint64_t epoch = k->epoch;
    Path *arguments = failed(k->c) ? NULL : path_capture(k, frame);
    Value result = arguments ? walk_frame(k, frame, notes->passed) : FAILURE;
    forget_latest(notes);
    if (value_ok(result)) {
        notes->latest.arguments = arguments;
        notes->latest.result = value_retain(result);
        notes->latest.epoch = epoch;
    } else {
        path_free(arguments);
    }
    return result;
}

static Value run_own(Check *k, Frame *frame) {
    Notes *notes = notes_on(k, frame->code);
    if (!notes) return FAILURE;
    if (notes->summary) return consult(k, frame, notes->summary);
    if (must_summarise(k, notes)) return summarise(k, frame, notes);
    if (!notes->active++) {
        notes->began = k->work;
        notes->allowance = allowance(k);
    }
    Value result = call_or_recall(k, frame, notes);
    notes->active--;
    return result;
}

static Value run_library(Check *k, Frame *frame) {
    unsigned flags = frame->function ? frame->function->flags : 0;
    for (size_t i = 0; flags && i < frame->code->parameter_count; i++) {
        Value v = frame->slots[i];
        if (flags & MAPS ? hides_record(v) : is_unknown(v, ANYTHING)) return anything(k->c);
    }
    return walk_frame(k, frame, NULL);
}

typedef struct {
    Check *k;
    Value result;
} Descent;

static void *descend(void *state) {
    Descent *d = state;
    Frame *frame = d->k->interp->frame;
    d->result = frame->code->in_library ? run_library(d->k, frame) : run_own(d->k, frame);
    return NULL;
}

Value check_frame(Check *k) {
    enum { LEVELS_PER_STACK = 128 };
    Descent d = {k, FAILURE};
    if (++k->depth % LEVELS_PER_STACK)
        descend(&d);
    else
        call_on_new_stack(k->c, descend, &d);
    k->depth--;
    if (value_ok(d.result))
        frame_leave(k->interp);
    else
        frame_unwind(k->interp);
    return d.result;
}
