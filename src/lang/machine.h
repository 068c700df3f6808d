/* machine.h: the interpreter's state, and the frames that it runs code in.
 * Frames are on the heap, and one tns function calls another without recursing in C. Only a
 * built-in that calls back does so, and that counts towards MAX_REENTRY. */
#pragma once

#include "lang/code.h"
#include "lang/interp.h"
#include "syntax/source.h"

enum { MAX_CALL_DEPTH = 10000, MAX_REENTRY = 10 * MAX_CALL_DEPTH, MAX_TRACE = 12 };

typedef struct Frame {
    struct Frame *caller;
    Function *function; /* owned; NULL for a file */
    Code *code;
    const Instruction *next;
    Value *top;     /* everything below is owned */
    Span site;      /* of the call, or of the user's code that led to it */
    uint64_t stamp; /* tells this call from any other, once it has made a closure; else 0 */
    Value slots[];  /* the locals, then the stack */
} Frame;

/* One step of the way to an error, innermost first. */
typedef struct {
    const Code *code; /* that `site` entered; NULL where a lazy array was needed */
    Span site;
    long times;
} TraceEntry;

struct Interp {
    Ctx *c;
    Session session;
    Value args; /* a record */

    Arena arena;        /* of symbols, code and annotations */
    Value symbol_names; /* a record, whose positions are those in `symbols` */
    Symbol **symbols;
    size_t symbol_capacity;
    Code *newest_code;
    Sources sources;

    Value slopes[OP_COUNT][MAX_ARITY]; /* as functions, once they have been needed */
    const char *deriving; /* while the rule of a routine runs, the caller of that routine */
    bool has_moved;       /* an array from the usual device, so that operations must be checked */
    bool noted_vmap_loop;
    bool rehearsing; /* built-ins that write do nothing */

    Frame *frame;
    int call_depth, reentry;
    int stack_base;  /* the reentry at which the C stack that is in use began */
    uint64_t run;    /* counts them, from 1 */
    uint64_t stamps; /* given so far, to frames, functions and signatures */

    TraceEntry trace[MAX_TRACE];
    int trace_count;
    long trace_omitted;
    bool unwinding;
};

static inline Value function_value(Function *f) {
    return (Value){.kind = V_FUNCTION, .function = f};
}

static inline Value *variable_of(Frame *frame, const Instruction *in) {
    return in->n == NO_SLOT ? &in->symbol->variable : &frame->slots[in->n];
}

/* For the library's code, the user's call that led to it. */
static inline Span instruction_place(const Frame *frame, const Instruction *in) {
    return in->span.source ? in->span : frame->site;
}

/* run.c: takes the frame, and runs it until it returns. NULL gives FAILURE. */
Value machine_run(Interp *interp, Frame *frame);

/* step.c: carries out any instruction but a return. May enter a frame. */
bool machine_step(Interp *interp, Frame *frame, const Instruction *in);
