/* run.c: the machine's loop.
 * It handles what a loop on scalars needs, where nothing can go wrong, and leaves anything else to
 * machine_step, which gives the same results. Dispatch is most of the cost, so an operator on
 * numbers is done together with the loads before it and the store or the jump after it. */
#include "base/profile.h"
#include "lang/check/check.h"
#include "lang/frame.h"
#include "lang/quick.h"

/* The current frame's place, while it is in registers. */
typedef struct {
    Frame *frame;
    const Instruction *start, *next;
    Value *top;
} Registers;

/* Member by member: a wide load of what narrow stores have just written would stall. */
ALWAYS_INLINE void move(Value *to, const Value *from) {
    to->kind = from->kind;
    to->integer = from->integer;
}

ALWAYS_INLINE void push_copy(Registers *r, const Value *v) {
    move(r->top, v);
    value_retain(*r->top++);
}

ALWAYS_INLINE void store(Registers *r, const Instruction *in, const Value *v) {
    Value *variable = variable_of(r->frame, in);
    value_release(*variable);
    move(variable, v);
}

ALWAYS_INLINE bool is_load(const Instruction *in) {
    return in->opcode == DO_CONSTANT || in->opcode == DO_LOAD || in->opcode == DO_LOAD_OWN;
}

ALWAYS_INLINE bool is_operator(const Instruction *in) {
    return in->opcode == DO_BINARY || in->opcode == DO_AUGMENT;
}

/* What a load finds without a search. It may be unset. */
ALWAYS_INLINE const Value *source(const Registers *r, const Instruction *in) {
    if (in->opcode == DO_CONSTANT) return &in->constant;
    if (in->n != NO_SLOT) return &r->frame->slots[in->n];
    const Symbol *symbol = in->symbol;
    if (r->frame->code->in_library) return &symbol->builtin;
    if (value_ok(symbol->variable) || in->opcode == DO_LOAD_OWN || symbol_is_private(symbol))
        return &symbol->variable;
    return &symbol->builtin;
}

/* Pushes an unboxed number, or does at once what the next instruction would do with it. */
ALWAYS_INLINE void deliver(Registers *r, const Value *v) {
    const Instruction *in = r->next;
    if (in->opcode == DO_STORE) {
        store(r, in, v);
        r->next++;
    } else if (in->opcode == DO_JUMP_UNLESS && v->kind == V_BOOL) {
        r->next = v->integer ? in + 1 : r->start + in->n;
    } else {
        move(r->top++, v);
    }
}

/* Does the operator `in`, of whose operands `stacked` are on the stack. */
ALWAYS_INLINE bool operate_on(Registers *r, const Instruction *in, const Value *a, const Value *b,
                              int stacked) {
    Value result;
    if (!quick_binary(in->detail, a, b, &result)) return false;
    r->top -= stacked;
    r->next = in + 1;
    deliver(r, &result);
    return true;
}

ALWAYS_INLINE bool load(Registers *r, const Instruction *in) {
    const Value *v = source(r, in);
    if (is_operator(in + 1)) {
        if (operate_on(r, in + 1, &r->top[-1], v, 1)) return true;
    } else if (is_load(in + 1) && is_operator(in + 2)) {
        if (operate_on(r, in + 2, v, source(r, in + 1), 0)) return true;
    }
    if (!value_ok(*v)) return false;
    push_copy(r, v);
    return true;
}

ALWAYS_INLINE bool load_callee(Registers *r, const Instruction *in) {
    const Value *callee = source(r, in);
    if (callee->kind != V_FUNCTION) return false;
    push_copy(r, callee);
    return true;
}

ALWAYS_INLINE bool next_in_range(Registers *r) {
    Value *sequence = &r->top[-2], *position = &r->top[-1];
    if (sequence->kind != V_RANGE || position->integer == sequence->range->count) return false;
    Value item = value_int(range_item(sequence->range, position->integer++));
    deliver(r, &item);
    return true;
}

/* Replaces a container on top of the stack with one of its members. */
ALWAYS_INLINE bool take_member(Registers *r, const Value *member) {
    Value container = *--r->top;
    push_copy(r, member);
    value_release(container);
    return true;
}

ALWAYS_INLINE bool index_tuple(Registers *r) {
    const Value *tuple = &r->top[-2], *key = &r->top[-1];
    if (tuple->kind != V_TUPLE || key->kind != V_INT ||
        (uint64_t)key->integer >= tuple->tuple->count)
        return false;
    r->top--;
    return take_member(r, &tuple->tuple->items[key->integer]);
}

ALWAYS_INLINE bool read_field(Registers *r, const Instruction *in) {
    if (r->top[-1].kind != V_RECORD) return false;
    const Record *record = r->top[-1].record;
    ptrdiff_t found = record_find(record, in->symbol->name);
    return found >= 0 && record->fields[found].value.kind != V_DEFERRED &&
           take_member(r, &record->fields[found].value);
}

/* False if the instruction is left undone. */
ALWAYS_INLINE bool try_quickly(Registers *r, const Instruction *in) {
    Value *top = r->top;
    /* The commonest are spared the indirect jump. */
    if (is_load(in)) return load(r, in);
    if (is_operator(in)) return operate_on(r, in, &top[-2], &top[-1], 2);
    if (in->opcode == DO_LOAD_CALLEE) return load_callee(r, in);
    if (in->opcode == DO_CALL || in->opcode == DO_RETURN) return false;
    switch ((Opcode)in->opcode) {
    case DO_STORE: store(r, in, --r->top); return true;
    case DO_CLEAR: value_replace(&r->frame->slots[in->n], FAILURE); return true;
    case DO_LET_GO: return !value_is_counted(*variable_of(r->frame, in));
    case DO_DUP: push_copy(r, &top[-1]); return true;
    case DO_POP:
        while (r->top > top - in->n) value_release(*--r->top);
        return true;
    case DO_SINK: {
        Value v, *place = top - 1;
        move(&v, place);
        for (; place > top - 1 - in->n; place--) move(place, place - 1);
        move(place, &v);
        return true;
    }
    case DO_UNARY: return quick_unary(in->detail, &top[-1]);
    case DO_INDEX: return index_tuple(r);
    case DO_FIELD: return read_field(r, in);
    case DO_JUMP: r->next = r->start + in->n; return true;
    case DO_LOOP:
        if (interrupt_pending()) return false;
        r->next = r->start + in->n;
        if (r->next->opcode != DO_NEXT) return true;
        r->next++;
        if (!next_in_range(r)) r->next--;
        return true;
    case DO_JUMP_UNLESS:
        if (!is_integral(&top[-1])) return false;
        if (!(--r->top)->integer) r->next = r->start + in->n;
        return true;
    case DO_SHORT_CIRCUIT:
        if (!is_integral(&top[-1])) return false;
        set_integer(&top[-1], V_BOOL, top[-1].integer != 0);
        if (top[-1].integer == (in->detail == OPR_OR)) r->next = r->start + in->n;
        return true;
    case DO_NEXT: return next_in_range(r);
    default: return false;
    }
}

/* Runs instructions until one is left to the caller, which it gives. */
static const Instruction *run_quickly(Frame *frame) {
    Registers r = {frame, frame->code->instructions, frame->next, frame->top};
    const Instruction *in;
    do in = r.next++;
    while (try_quickly(&r, in));
    frame->next = r.next;
    frame->top = r.top;
    return in;
}

/* The same for --profile. Reading the clock takes as long as twenty quick instructions, so they are
 * sampled, at uneven gaps that no loop can keep step with. */
__attribute__((noinline)) static const Instruction *run_profiled(Profile *profile, Frame *frame) {
    static uint32_t random, gap;
    Registers r = {frame, frame->code->instructions, frame->next, frame->top};
    const Instruction *in;
    while (try_quickly(&r, in = r.next++)) {
        if (gap--) continue;
        random = random * 1664525 + 1013904223;
        gap = random >> 25;
        profile_switch(profile, instruction_place(frame, in));
    }
    frame->next = r.next;
    frame->top = r.top;
    profile_switch(profile, in->opcode == DO_RETURN ? frame->site : instruction_place(frame, in));
    return in;
}

/* Calls */

/* The function, if this is a call that gives one exactly its parameters, in order. */
static Function *plain_callee(const Instruction *in, const Value *top) {
    if (in->opcode != DO_CALL || in->detail & CALL_SPREAD || value_ok(in->constant)) return NULL;
    const Value *callee = top - in->n - 1;
    if (callee->kind != V_FUNCTION || (in->n && !value_ok(callee[1]))) return NULL;
    const Function *f = callee->function;
    if (f->is_builtin && (in->detail & CALL_DISCARDED || f->wrapper)) return NULL;
    return f->code->parameter_count == in->n && f->code->rest == NO_SLOT ? callee->function : NULL;
}

static bool enter_function(Interp *interp, Frame *caller, Function *function) {
    size_t count = function->code->parameter_count;
    Frame *frame = frame_new(interp, function->code, function);
    if (!frame) return false;
    caller->top -= count + 1;
    for (size_t i = 0; i < count; i++) move(&frame->slots[i], &caller->top[i + 1]);
    function->object.refs--; /* the frame has taken its own */
    return frame_enter(interp, frame);
}

static bool takes_numbers(const Frame *frame, const Function *function) {
    for (const Value *v = frame->top - function->code->parameter_count; v < frame->top; v++)
        if (v->kind != V_INT && v->kind != V_FLOAT) return false;
    return function->native && !(function->flags & (READS | WRITES));
}

/* Such a call has nothing to map, nothing to call back and nothing to release. */
static bool call_on_numbers(Interp *interp, Frame *frame, Function *function) {
    Value *args = frame->top - function->code->parameter_count;
    const Builtin *native = function->native;
    Value result = native->run(interp->c, &(Call){native, args, &interp->session, interp});
    if (!value_ok(result)) {
        name_builtin_in_error(interp->c, function, frame);
        return false;
    }
    function->object.refs--; /* its symbol has another */
    move(&args[-1], &result);
    frame->top = args;
    return true;
}

static Value run_until_return(Interp *interp) {
    const Frame *outside = interp->frame->caller;
    Profile *profile = interp->c->profile;
    for (bool ok = true; ok;) {
        Frame *frame = interp->frame;
        const Instruction *in = profile ? run_profiled(profile, frame) : run_quickly(frame);
        if (in->opcode == DO_RETURN) {
            Value result;
            move(&result, --frame->top);
            frame_leave(interp);
            if (interp->frame == outside) return result;
            move(interp->frame->top++, &result);
            continue;
        }
        interp->c->here = instruction_place(frame, in);
        Function *callee = plain_callee(in, frame->top);
        ok = callee && !callee->is_builtin            ? enter_function(interp, frame, callee)
             : callee && takes_numbers(frame, callee) ? call_on_numbers(interp, frame, callee)
                                                      : machine_step(interp, frame, in);
    }
    while (interp->frame != outside) frame_unwind(interp);
    return FAILURE;
}

/* The loop is inlined here, and its speed varies by a sixth with its place in a cache line. */
__attribute__((aligned(64))) Value machine_run(Interp *interp, Frame *frame) {
    if (!frame) return FAILURE;
    if (!reentry_begin(interp)) {
        frame_free(frame);
        return FAILURE;
    }
    Check *check = interp->session.check;
    Value result = !frame_enter(interp, frame) ? FAILURE
                   : check                     ? check_frame(check)
                                               : run_until_return(interp);
    reentry_end(interp);
    return result;
}
