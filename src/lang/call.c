#include "lang/call.h"

#include <string.h>

#include "base/stack.h"
#include "lang/arrays.h"
#include "lang/frame.h"
#include "lang/mapping.h"
#include "lang/names.h"
#include "lang/transform/wrapper.h"
#include "tensor/trace.h"

/* Binding */

static const String *parameter_name(const Code *code, size_t i) {
    return code->locals[i].symbol->name;
}

static uint32_t find_parameter(const Code *code, const char *name) {
    for (uint32_t i = 0; i < code->parameter_count; i++)
        if (i != code->rest && !strcmp(parameter_name(code, i)->bytes, name)) return i;
    return NO_SLOT;
}

bool code_add_signature(Ctx *c, Text *out, const Code *code) {
    bool ok = text_printf(c, out, "%s(", code_title(code));
    for (uint32_t i = 0; ok && i < code->parameter_count; i++)
        ok = text_printf(c, out, "%s%s%s%s", i ? ", " : "", i == code->rest ? "*" : "",
                         parameter_name(code, i)->bytes, code->locals[i].has_default ? "=" : "");
    return ok && text_puts(c, out, ")");
}

static void hint_at_parameters(Ctx *c, const Code *code) {
    Text text = {0};
    const char *aside = strcmp(code_title(code), "scatter") ? "" : "; scatter_plot draws points";
    if (code_add_signature(c, &text, code))
        error_hint(c, "it is called as %s%s", text.bytes, aside);
    text_free(&text);
}

static bool refuse_name(Ctx *c, const Code *code, const char *name) {
    static const struct {
        char habit[9], ours[9];
    } habits[] = {{"dim", "axis"},  {"dim", "axes"},  {"dims", "axes"},        {"dims", "axis"},
                  {"axes", "axis"}, {"axis", "axes"}, {"keepdim", "keepdims"}, {"size", "shape"}};
    refuse(c, ERR_TYPE, "%s has no argument '%s'", code_title(code), name);
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        if (!strcmp(name, habits[i].habit) && find_parameter(code, habits[i].ours) != NO_SLOT)
            error_hint(c, "write %s=", habits[i].ours);
    Nearest nearest = {.wanted = name};
    for (uint32_t i = 0; i < code->parameter_count; i++)
        nearest_consider(&nearest, parameter_name(code, i)->bytes);
    nearest_hint(c, &nearest);
    return false;
}

static bool bind_positional(Ctx *c, Frame *frame, const Arguments *args) {
    const Code *code = frame->code;
    size_t room = code->rest == NO_SLOT ? code->parameter_count : code->rest;
    size_t count = args->count < room ? args->count : room;
    for (size_t i = 0; i < count; i++) frame->slots[i] = value_retain(args->items[i]);
    if (code->rest != NO_SLOT)
        return value_replace(&frame->slots[room],
                             tuple_of(c, args->items + count, args->count - count));
    return count == args->count ||
           refuse(c, ERR_TYPE, "%s takes %s%zu argument%s, not %zu", code_title(code),
                  room && code->locals[room - 1].has_default ? "at most " : "", room,
                  room == 1 ? "" : "s", args->count);
}

static bool bind_named(Ctx *c, Frame *frame, const Arguments *args) {
    const Code *code = frame->code;
    for (size_t i = 0; args->names && i < args->names->count; i++) {
        const char *name = args->names->items[i].string->bytes;
        uint32_t slot = find_parameter(code, name);
        /* As in randn(shape=(2, 3)): a named `*rest` is its one item. */
        if (slot == NO_SLOT && code->rest != NO_SLOT && frame->function->is_builtin &&
            !frame->slots[code->rest].tuple->count &&
            !strcmp(name, parameter_name(code, code->rest)->bytes)) {
            if (!tuple_push(c, frame->slots[code->rest].tuple, value_retain(args->named[i])))
                return false;
            continue;
        }
        if (slot == NO_SLOT) return refuse_name(c, code, name);
        if (value_ok(frame->slots[slot]))
            return refuse(c, ERR_TYPE, "%s got the argument '%s' twice", code_title(code), name);
        frame->slots[slot] = value_retain(args->named[i]);
    }
    return true;
}

static bool bind_defaults(Ctx *c, Frame *frame) {
    const Code *code = frame->code;
    for (uint32_t i = 0; i < code->parameter_count; i++) {
        if (value_ok(frame->slots[i])) continue;
        frame->slots[i] = value_retain(frame->function->initial[i]);
        if (!value_ok(frame->slots[i]))
            return refuse(c, ERR_TYPE, "%s is missing the argument '%s'", code_title(code),
                          parameter_name(code, i)->bytes);
    }
    return true;
}

Frame *call_bind(Interp *interp, Function *function, const Arguments *args) {
    Ctx *c = interp->c;
    Frame *frame = frame_new(interp, function->code, function);
    if (!frame) return NULL;
    if (bind_positional(c, frame, args) && bind_named(c, frame, args) && bind_defaults(c, frame))
        return frame;
    if (c->error.kind == ERR_TYPE) hint_at_parameters(c, function->code);
    frame_free(frame);
    return NULL;
}

/* Calling */

static bool must_map(const Frame *frame) {
    return frame->function->flags & MAPS &&
           has_records(frame->slots, frame->code->parameter_count, MAP_ARGUMENTS);
}

bool call_runs_code(const Frame *frame) { return !frame->function->native && !must_map(frame); }

static Value run_unmapped(Interp *interp, Frame *frame) {
    const Builtin *native = frame->function->native;
    if (!native) return machine_run(interp, frame);
    if (!frame_enter(interp, frame)) return FAILURE;
    Call call = {native, frame->slots, &interp->session, interp};
    Check *check = interp->session.check;
    if (native->flags & (READS | WRITES) && !check) trace_note_effect();
    Value result = check                                          ? check_native(check, &call)
                   : native->flags & WRITES && interp->rehearsing ? NONE
                                                                  : native->run(interp->c, &call);
    if (value_ok(result))
        frame_leave(interp);
    else
        frame_unwind(interp);
    return result;
}

static Value call_on_leaves(Interp *interp, const void *state, const Value *operands) {
    Function *function = ((const Frame *)state)->function;
    Frame *frame = frame_new(interp, function->code, function);
    if (!frame) return FAILURE;
    for (uint32_t i = 0; i < frame->code->parameter_count; i++)
        frame->slots[i] = value_retain(operands[i]);
    return call_finish(interp, frame);
}

Value call_finish(Interp *interp, Frame *frame) {
    if (!must_map(frame)) return run_unmapped(interp, frame);
    Mapping mapping = {interp, frame->code->name, frame->code->parameter_count, call_on_leaves,
                       frame};
    Value result = map_records(&mapping, frame->slots, MAP_ARGUMENTS);
    frame_free(frame);
    return result;
}

static Value cast(Interp *interp, const void *state, const Value *operand) {
    DType dtype = *(const DType *)state;
    if (has_records(operand, 1, MAP_ARGUMENTS))
        return map_records(&(Mapping){interp, dtype_name(dtype), 1, cast, state}, operand,
                           MAP_ARGUMENTS);
    if (operand->kind == V_SPARSE)
        return call_library(interp, "astype", (Value[]){*operand, value_dtype(dtype)}, 2);
    return array_cast(interp->c, *operand, dtype);
}

Value call_value(Interp *interp, Value callee, const Arguments *args) {
    if (callee.kind == V_FUNCTION) {
        if (callee.function->wrapper && interp->session.check)
            return check_wrapper(interp->session.check, callee, args);
        if (callee.function->wrapper)
            return callee.function->wrapper->call(interp, callee.function, args);
        Frame *frame = call_bind(interp, callee.function, args);
        return frame ? call_finish(interp, frame) : FAILURE;
    }
    if (callee.kind != V_DTYPE)
        return fail_value(interp->c, ERR_TYPE, "cannot call %s", value_type(callee).text);
    if (args->count == 1 && !args->names) return cast(interp, &callee.dtype, args->items);
    fail(interp->c, ERR_TYPE, "%s takes one argument, the value to convert",
         dtype_name(callee.dtype));
    error_hint(interp->c, "several numbers go in brackets: %s([1, 2])", dtype_name(callee.dtype));
    return FAILURE;
}

typedef struct {
    Interp *interp;
    Value function;
    Arguments args;
    Value result;
} Callback;

static void *run_callback(void *state) {
    Callback *callback = state;
    callback->result = call_value(callback->interp, callback->function, &callback->args);
    return NULL;
}

/* All recursion in C that is not bounded by the nesting of a value comes through here. */
Value call_back(Interp *interp, Value function, const Arguments *args) {
    enum { LEVELS_PER_STACK = MAX_NESTING };
    if (!reentry_begin(interp)) return FAILURE;
    Callback callback = {interp, function, *args, FAILURE};
    int base = interp->stack_base;
    if (interp->reentry - base < LEVELS_PER_STACK) {
        run_callback(&callback);
    } else {
        interp->stack_base = interp->reentry;
        call_on_new_stack(interp->c, run_callback, &callback);
        interp->stack_base = base;
    }
    reentry_end(interp);
    return callback.result;
}

Value call_function(Interp *interp, Value function, const Value *args, size_t count) {
    return call_back(interp, function, &(Arguments){.items = args, .count = count});
}

Value call_library(Interp *interp, const char *name, const Value *args, size_t count) {
    Symbol *symbol = failed(interp->c) ? NULL : symbol_intern(interp, name, strlen(name));
    Value function = symbol ? symbol_builtin(interp, symbol, true) : FAILURE;
    return failed(interp->c) ? FAILURE : call_function(interp, function, args, count);
}

/* Whether `v` is made of nones alone, as what map(print, r) gives is. */
static bool is_void(Value v) {
    for (size_t i = 0; i < member_count(v); i++)
        if (!is_void(member_peek(v, i))) return false;
    return value_is_none(v) || value_is_container(v) || v.kind == V_UNKNOWN;
}

Value call_discarding(Interp *interp, Value callee, const Arguments *args) {
    Value result = call_value(interp, callee, args);
    const char *name = callee.kind == V_DTYPE ? dtype_name(callee.dtype) : builtin_name(callee);
    if (!value_ok(result) || value_is_none(result) || (!strcmp(name, "map") && is_void(result)))
        return result;
    value_release(result);
    fail(interp->c, ERR_VALUE, "the result of %s is thrown away", name);
    error_hint(interp->c, "%s changes nothing in place: keep its result, as in `a = %s(a%s)`", name,
               name, args->count > 1 ? ", ..." : "");
    return FAILURE;
}
