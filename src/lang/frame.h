/* frame.h: the life of a frame. What every call does is inline.
 * A frame that has ended waits on its code's list for the next call. */
#pragma once

#include "base/interrupt.h"
#include "base/memory.h"
#include "lang/machine.h"

/* A frame whose locals are unset, but for those inherited. `function` may be NULL. */
static inline Frame *frame_new(Interp *interp, Code *code, Function *function) {
    Frame *frame = code->spare_frames;
    if (frame)
        code->spare_frames = frame->caller;
    else
        frame = mem_alloc(interp->c,
                          sizeof *frame + (code->local_count + code->stack_size) * sizeof(Value));
    if (!frame) return NULL;
    *frame = (Frame){
        NULL, function, code, code->instructions, frame->slots + code->local_count, interp->c->here,
        0};
    if (function) function->object.refs++;
    size_t first_inherited = code->inherits ? code->parameter_count : code->local_count;
    for (size_t i = 0; i < code->local_count; i++) {
        Value v = FAILURE;
        if (function && i >= first_inherited)
            v = code->locals[i].inherited == SELF ? function_value(function) : function->initial[i];
        frame->slots[i] = value_retain(v);
    }
    return frame;
}

/* Releases values from the top of the stack. Always true. */
static inline bool frame_pop(Frame *frame, size_t count) {
    while (count--) value_release(*--frame->top);
    return true;
}

static inline void frame_free(Frame *frame) {
    while (frame->top > frame->slots) value_release(*--frame->top);
    if (frame->function) value_release(function_value(frame->function));
    frame->stamp = 0;
    frame->caller = frame->code->spare_frames;
    frame->code->spare_frames = frame;
}

static inline bool counts_as_call(const Frame *frame) {
    return frame->function && !frame->function->native;
}

/* Takes the frame, and makes it the current one. */
static inline bool frame_enter(Interp *interp, Frame *frame) {
    if (counts_as_call(frame) && interp->call_depth == MAX_CALL_DEPTH) {
        refuse(interp->c, ERR_LIMIT, "recursion is too deep: the limit on call depth is %d",
               MAX_CALL_DEPTH);
    } else if (keep_going(interp->c)) {
        interp->call_depth += counts_as_call(frame);
        frame->caller = interp->frame;
        interp->frame = frame;
        return true;
    }
    frame_free(frame);
    return false;
}

/* Ends the current frame. */
static inline void frame_leave(Interp *interp) {
    Frame *frame = interp->frame;
    interp->call_depth -= counts_as_call(frame);
    interp->frame = frame->caller;
    interp->c->here = frame->site;
    frame_free(frame);
}

/* The same, after an error, to which it adds where that happened. */
void frame_unwind(Interp *interp);

/* An error inside a built-in names the one that the user's code called. */
void name_builtin_in_error(Ctx *c, const Function *function, const Frame *caller);

/* Brackets recursion in C. */
bool reentry_begin(Interp *interp);
static inline void reentry_end(Interp *interp) { interp->reentry--; }
