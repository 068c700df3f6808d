/* run.c: the machine's loop.
 * It handles only what a loop on scalars needs, and only where nothing can go wrong. Anything else
 * goes to machine_step, which gives the same results. */
#include "base/interrupt.h"
#include "lang/machine.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Member by member: a wide load of what narrow stores have just written would stall. */
ALWAYS_INLINE void move(Value *to, const Value *from) {
    to->kind = from->kind;
    to->integer = from->integer;
}

ALWAYS_INLINE bool set_integer(Value *v, ValueKind kind, int64_t i) {
    v->kind = kind;
    v->integer = i;
    return true;
}

ALWAYS_INLINE bool set_float(Value *v, double x) {
    v->kind = V_FLOAT;
    v->real = x;
    return true;
}

/* These store `a op b` in *out, or give false. */
ALWAYS_INLINE bool on_integers(Operator op, int64_t a, int64_t b, Value *out) {
    int64_t r;
    switch (op) {
    case OPR_ADD: return !__builtin_add_overflow(a, b, &r) && set_integer(out, V_INT, r);
    case OPR_SUBTRACT: return !__builtin_sub_overflow(a, b, &r) && set_integer(out, V_INT, r);
    case OPR_MULTIPLY: return !__builtin_mul_overflow(a, b, &r) && set_integer(out, V_INT, r);
    case OPR_DIVIDE: return set_float(out, (double)a / (double)b);
    case OPR_FLOOR_DIVIDE: return b > 0 && set_integer(out, V_INT, a / b - (a % b < 0));
    case OPR_MOD: return b > 0 && set_integer(out, V_INT, a % b + (a % b < 0 ? b : 0));
    case OPR_BIT_AND: return set_integer(out, V_INT, a & b);
    case OPR_BIT_OR: return set_integer(out, V_INT, a | b);
    case OPR_BIT_XOR: return set_integer(out, V_INT, a ^ b);
    case OPR_SHIFT_RIGHT: return b >= 0 && b < 64 && set_integer(out, V_INT, a >> b);
    case OPR_EQUAL: return set_integer(out, V_BOOL, a == b);
    case OPR_NOT_EQUAL: return set_integer(out, V_BOOL, a != b);
    case OPR_LESS: return set_integer(out, V_BOOL, a < b);
    case OPR_LESS_EQUAL: return set_integer(out, V_BOOL, a <= b);
    case OPR_GREATER: return set_integer(out, V_BOOL, a > b);
    case OPR_GREATER_EQUAL: return set_integer(out, V_BOOL, a >= b);
    default: return false;
    }
}

ALWAYS_INLINE bool on_floats(Operator op, double a, double b, Value *out) {
    switch (op) {
    case OPR_ADD: return set_float(out, a + b);
    case OPR_SUBTRACT: return set_float(out, a - b);
    case OPR_MULTIPLY: return set_float(out, a * b);
    case OPR_DIVIDE: return set_float(out, a / b);
    case OPR_EQUAL: return set_integer(out, V_BOOL, a == b);
    case OPR_NOT_EQUAL: return set_integer(out, V_BOOL, a != b);
    case OPR_LESS: return set_integer(out, V_BOOL, a < b);
    case OPR_LESS_EQUAL: return set_integer(out, V_BOOL, a <= b);
    case OPR_GREATER: return set_integer(out, V_BOOL, a > b);
    case OPR_GREATER_EQUAL: return set_integer(out, V_BOOL, a >= b);
    default: return false;
    }
}

ALWAYS_INLINE bool exactly_double(const Value *v, double *x) {
    const int64_t largest = (int64_t)1 << 53;
    if (v->kind == V_FLOAT)
        *x = v->real;
    else if (v->kind == V_INT && v->integer >= -largest && v->integer <= largest)
        *x = (double)v->integer;
    else
        return false;
    return true;
}

ALWAYS_INLINE bool on_scalars(Operator op, Value *a, const Value *b) {
    double x, y;
    if (a->kind == V_INT && b->kind == V_INT) return on_integers(op, a->integer, b->integer, a);
    if (exactly_double(a, &x) && exactly_double(b, &y)) return on_floats(op, x, y, a);
    if (a->kind != V_BOOL || b->kind != V_BOOL) return false;
    if (op == OPR_AND) return set_integer(a, V_BOOL, a->integer & b->integer);
    return op == OPR_OR && set_integer(a, V_BOOL, a->integer | b->integer);
}

/* Runs instructions until one is left to the caller, which it gives. */
static const Instruction *run_simple(Frame *frame) {
    const Instruction *const start = frame->code->instructions, *next = frame->next, *in;
    const bool sees_variables = !frame->code->in_library;
    Value *top = frame->top;
    for (;;) {
        in = next++;
        switch ((Opcode)in->opcode) {
        case DO_CONSTANT: *top++ = value_retain(in->constant); continue;
        case DO_LOAD:
        case DO_LOAD_OWN:
        case DO_LOAD_CALLEE: {
            if (in->n == NO_SLOT && !sees_variables) break;
            const Value *variable = variable_of(frame, in);
            if (in->opcode == DO_LOAD_CALLEE ? variable->kind != V_FUNCTION : !value_ok(*variable))
                break;
            move(top, variable);
            value_retain(*top++);
            continue;
        }
        case DO_STORE: {
            Value *variable = variable_of(frame, in);
            value_release(*variable);
            move(variable, --top);
            continue;
        }
        case DO_BINARY:
        case DO_AUGMENT:
            if (!on_scalars(in->detail, &top[-2], &top[-1])) break;
            top--;
            continue;
        case DO_JUMP: next = start + in->n; continue;
        case DO_LOOP:
            if (interrupt_pending()) break;
            next = start + in->n;
            continue;
        case DO_JUMP_UNLESS:
            if (top[-1].kind != V_BOOL) break;
            if (!(--top)->integer) next = start + in->n;
            continue;
        case DO_SHORT_CIRCUIT:
            if (top[-1].kind != V_BOOL) break;
            if (top[-1].integer == (in->detail == OPR_OR)) next = start + in->n;
            continue;
        case DO_NEXT: {
            if (top[-2].kind != V_RANGE || top[-1].integer == top[-2].range->count) break;
            int64_t item = range_item(top[-2].range, top[-1].integer++);
            set_integer(top++, V_INT, item);
            continue;
        }
        default: break;
        }
        frame->next = next;
        frame->top = top;
        return in;
    }
}

/* A call that gives a user's function exactly its parameters, in order. */
static bool is_plain_call(const Instruction *in, const Value *top) {
    if (in->opcode != DO_CALL || in->detail & CALL_SPREAD || value_ok(in->constant)) return false;
    const Value *callee = top - in->n - 1;
    return callee->kind == V_FUNCTION && !callee->function->is_builtin &&
           callee->function->code->parameter_count == in->n &&
           callee->function->code->rest == NO_SLOT && (!in->n || value_ok(callee[1]));
}

static bool call_plainly(Interp *interp, Frame *caller, size_t count) {
    Value *callee = caller->top - count - 1;
    Frame *frame = frame_new(interp, callee->function->code, callee->function);
    if (!frame) return false;
    for (size_t i = 0; i < count; i++) move(&frame->slots[i], &callee[i + 1]);
    callee->object->refs--; /* the frame has taken its own */
    caller->top = callee;
    return frame_enter(interp, frame);
}

static Value run_until_return(Interp *interp) {
    const Frame *outside = interp->frame->caller;
    for (bool ok = true; ok;) {
        Frame *frame = interp->frame;
        const Instruction *in = run_simple(frame);
        if (in->opcode == DO_RETURN) {
            Value result;
            move(&result, --frame->top);
            frame_leave(interp);
            if (interp->frame == outside) return result;
            move(interp->frame->top++, &result);
            continue;
        }
        interp->c->here = in->span.source ? in->span : frame->site;
        ok = is_plain_call(in, frame->top) ? call_plainly(interp, frame, in->n)
                                           : machine_step(interp, frame, in);
    }
    while (interp->frame != outside) frame_unwind(interp);
    return FAILURE;
}

Value machine_run(Interp *interp, Frame *frame) {
    if (!frame) return FAILURE;
    if (!reentry_begin(interp)) {
        frame_free(frame);
        return FAILURE;
    }
    Value result = frame_enter(interp, frame) ? run_until_return(interp) : FAILURE;
    reentry_end(interp);
    return result;
}
