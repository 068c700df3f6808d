#include "lang/check/flow.h"

#include "base/profile.h"

typedef enum { GOES_ON, ENDS, FAILS } Fate;

static Fate fate_of(bool ok) { return ok ? GOES_ON : FAILS; }

bool is_conditional(const Check *k) {
    for (const Walk *w = k->walk; w; w = w->caller)
        if (has_other_paths(w)) return true;
    return false;
}

static void note_exit(Walk *w, uint32_t to) {
    for (Circuit *loop = w->loop; loop && to > loop->last; loop = loop->outer)
        loop->has_exit = true;
}

/* Leaves a copy of the frame's state to go on from instruction `to`. */
static bool park(Check *k, Walk *w, uint32_t to) {
    note_exit(w, to);
    Path **link = &w->waiting;
    while (*link && (*link)->at < to) link = &(*link)->next;
    bool grew;
    if (*link && (*link)->at == to) return path_absorb(k, *link, w->frame, false, &grew);
    Path *path = path_capture(k, w->frame);
    if (!path) return false;
    path->at = to;
    path->next = *link;
    *link = path;
    return true;
}

static bool resume(Check *k, Walk *w) {
    Path *path = w->waiting;
    w->waiting = path->next;
    path_restore(k, path, w->frame);
    path_free(path);
    return loops_leave(k, w);
}

static Fate wait_at(Check *k, Walk *w, uint32_t to) { return park(k, w, to) ? ENDS : FAILS; }

/* Each path's result meets the annotation by itself. */
static Fate jump(Check *k, Walk *w, uint32_t to) {
    const Instruction *target = w->frame->code->instructions + to;
    if (w->waiting && w->waiting->at <= to && target->opcode != DO_CHECK) return wait_at(k, w, to);
    w->frame->next = target;
    return fate_of(loops_leave(k, w));
}

static Fate branch(Check *k, Walk *w, const Instruction *in) {
    Value *top = &w->frame->top[-1];
    if (!value_replace(top, check_truth(k, *top, false))) return FAILS;
    Value truth = *--w->frame->top;
    value_release(truth);
    if (truth.kind != V_BOOL) return fate_of(park(k, w, in->n));
    return truth.integer ? GOES_ON : jump(k, w, in->n);
}

static Fate short_circuit(Check *k, Walk *w, const Instruction *in) {
    Value *top = &w->frame->top[-1], truth = check_truth(k, *top, true);
    bool settling = in->detail == OPR_OR, is_bool = likeness(truth) == V_BOOL;
    value_release(truth);
    if (!value_ok(truth) || value_is_none(truth)) return fate_of(value_ok(truth));
    if (truth.kind == V_BOOL) {
        value_replace(top, truth);
        return truth.integer == settling ? jump(k, w, in->n) : GOES_ON;
    }
    Value operand = *top;
    *top = value_bool(settling);
    bool ok = park(k, w, in->n);
    *top = operand;
    if (is_bool) value_replace(top, value_bool(!settling));
    return fate_of(ok);
}

static Fate next_item(Check *k, Walk *w, const Instruction *in) {
    Frame *frame = w->frame;
    Value *sequence = &frame->top[-2], *position = &frame->top[-1];
    if (sequence->kind != V_UNKNOWN && position->kind == V_INT && !has_open_length(k, *sequence)) {
        if (!machine_step(k->interp, frame, in)) return FAILS;
        return frame->next == in + 1 ? GOES_ON : jump(k, w, in->n);
    }
    Value all = as_unknown_tuple(k, *sequence, "loop over");
    if (!value_ok(all)) return FAILS;
    int64_t count = all.unknown->count;
    Value item = value_retain(all.unknown->detail);
    if (position->kind == V_INT) value_replace(sequence, value_retain(all));
    value_release(all);

    bool is_counted = position->kind == V_INT && count != OPEN_COUNT;
    Fate fate = !is_counted                  ? fate_of(park(k, w, in->n))
                : position->integer == count ? jump(k, w, in->n)
                                             : GOES_ON;
    if (fate != GOES_ON || frame->next != in + 1) {
        value_release(item);
        return fate;
    }
    if (position->kind == V_INT) position->integer++;
    *frame->top++ = item;
    return GOES_ON;
}

static Fate go_round(Check *k, Walk *w, const Instruction *in) {
    uint32_t last = loop_last(w, in);
    if (in != w->frame->code->instructions + last) return jump(k, w, last);
    bool again;
    return !loop_turn(k, w, in, &again) ? FAILS : again ? GOES_ON : ENDS;
}

static Fate advance(Check *k, Walk *w) {
    Frame *frame = w->frame;
    uint32_t at = (uint32_t)(frame->next - frame->code->instructions);
    if (w->waiting && w->waiting->at == at) return wait_at(k, w, at);
    const Instruction *in = frame->next++;
    k->c->here = instruction_place(frame, in);
    profile_move(k->c, k->c->here);
    k->epoch += !frame->function;
    if (!spend(k, 1)) return FAILS;
    switch (in->opcode) {
    case DO_JUMP: return jump(k, w, in->n);
    case DO_LOOP: return go_round(k, w, in);
    case DO_JUMP_UNLESS: return branch(k, w, in);
    case DO_SHORT_CIRCUIT: return short_circuit(k, w, in);
    case DO_NEXT: return next_item(k, w, in);
    case DO_RETURN:
        note_exit(w, UINT32_MAX);
        return join_into(k, &w->result, *--frame->top) ? ENDS : FAILS;
    default:
        if (!check_step(k, frame, in)) return FAILS;
        if (w->passed) w->passed[at] = true;
        return GOES_ON;
    }
}

/* A summary takes turns that a run would not: `if i == 0` again, when i is no longer known. So an
 * error there counts only in code that has never worked, and once the state has stopped growing.
 * Nor need a run come to the turn in which an index would leave its array. */
static bool may_be_spurious(Check *k, const Walk *w) {
    const Frame *frame = w->frame;
    bool has_worked = w->passed[frame->next - 1 - frame->code->instructions];
    if (has_worked && k->summaries) return true;
    for (const Walk *outer = w; outer; outer = outer->caller) {
        for (Circuit *loop = outer->loop; loop; loop = loop->outer) {
            if (has_worked && (loop->summary || k->c->error.kind == ERR_INDEX)) return true;
            if (loop->summary && !loop->strict) return loop->doubtful = true;
        }
    }
    return false;
}

static bool holds_error(const Walk *w) { return w->held.passed && !*w->held.passed; }

/* In a loop, one arm may need what the other leaves: `if c { a = v } else { f(a) }`. So its error
 * is held, and dropped if the next turn gets further. */
static bool hold_error(const Check *k, Walk *w) {
    const Code *code = w->frame->code;
    uint32_t at = (uint32_t)(w->frame->next - 1 - code->instructions);
    if (!w->waiting || holds_error(w) || w->passed[at] || (w->loop && w->loop->summary))
        return false;
    for (size_t i = w->waiting->at; i < code->count; i++) {
        if (code->instructions[i].opcode != DO_LOOP || code->instructions[i].n > at) continue;
        w->held.error = k->c->error;
        w->held.passed = &w->passed[at];
        return true;
    }
    return false;
}

/* If it has come again, that one has the calls that led to it. */
static void raise_held(Check *k, const Walk *w) {
    Span at = w->held.error.span;
    if (error_is_fatal(k) || (failed(k->c) && k->c->error.span.start == at.start)) return;
    error_forgive(k);
    k->c->error = w->held.error;
    k->c->here = at;
    k->final = true;
}

/* Whether the pending error only ends its path. The library guards its own branches well. */
static bool can_forgive(Check *k, Walk *w) {
    if (error_is_fatal(k) || k->final || !has_other_paths(w)) return false;
    k->final = k->c->error.kind != ERR_EXIT && !k->deliberate && w->passed &&
               !may_be_spurious(k, w) && !hold_error(k, w);
    return !k->final;
}

Value walk_frame(Check *k, Frame *frame, bool *passed) {
    Walk w = {k->walk, frame, .passed = passed};
    k->walk = &w;
    for (Fate fate = GOES_ON; fate == GOES_ON;) {
        fate = advance(k, &w);
        if (fate == FAILS && can_forgive(k, &w)) {
            error_forgive(k);
            fate = ENDS;
        }
        if (fate == ENDS && w.waiting) fate = fate_of(resume(k, &w));
    }
    if (holds_error(&w)) raise_held(k, &w);
    for (Path *path; (path = w.waiting); path_free(path)) w.waiting = path->next;
    loops_free(&w);
    k->walk = w.caller;
    if (failed(k->c)) value_replace(&w.result, FAILURE);
    return value_ok(w.result) ? w.result : dead_end(k);
}
