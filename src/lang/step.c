/* step.c: the general form of each instruction.
 * Operands stay on the stack until their instruction succeeds, so unwinding releases them. */
#include <inttypes.h>
#include <string.h>

#include "base/interrupt.h"
#include "lang/access.h"
#include "lang/annotation.h"
#include "lang/arrays.h"
#include "lang/call.h"
#include "lang/format.h"
#include "lang/frame.h"
#include "lang/names.h"
#include "lang/operator.h"
#include "lang/sequence.h"
#include "lang/sites.h"
#include "lang/weak.h"
#include "tensor/trace.h"

/* Takes `result`, and puts it in place of `count` operands. */
static bool replace(Frame *frame, size_t count, Value result) {
    if (!value_ok(result)) return false;
    frame_pop(frame, count);
    *frame->top++ = result;
    return true;
}

static bool push(Frame *frame, Value v) { return replace(frame, 0, v); }

static bool sink(Value *top, size_t count) {
    Value v = top[-1], *place = top - 1 - count;
    memmove(place + 1, place, count * sizeof *place);
    *place = v;
    return true;
}

static bool jump(Frame *frame, const Instruction *in) {
    frame->next = frame->code->instructions + in->n;
    return true;
}

/* Variables */

/* A local, borrowed. A closure cannot capture a function that is defined after it, so it finds one
 * in the call that made it, for as long as that lasts. Holding it would make a cycle. */
static Value local_value(const Frame *frame, uint32_t slot) {
    Value v = frame->slots[slot];
    uint32_t origin = frame->code->locals[slot].inherited;
    const Function *f = frame->function;
    if (value_ok(v) || origin >= SELF || f->maker->stamp != f->stamp) return v;
    v = local_value(f->maker, origin);
    if (v.kind == V_FUNCTION) trace_disturb_capture(); /* no signature shows it */
    return v.kind == V_FUNCTION ? v : FAILURE;
}

static void refuse_unset(Interp *interp, const Frame *frame, const Instruction *in) {
    const char *name = in->symbol->name->bytes;
    if (in->n == NO_SLOT || frame->code->locals[in->n].inherited == NO_SLOT) {
        refuse_unknown_name(interp, name);
        return;
    }
    refuse(interp->c, ERR_NAME, "'%s' had no value when this function was made", name);
    error_hint(interp->c, "a function captures values: define '%s' before it, or at the top level",
               name);
}

static Value look_up(Interp *interp, Frame *frame, const Instruction *in, bool to_call) {
    bool in_library = frame->code->in_library;
    Value local = in->n == NO_SLOT ? FAILURE : local_value(frame, in->n);
    if (to_call ? is_callable(local) : value_ok(local)) return value_retain(local);
    if (!to_call && in->n != NO_SLOT && !frame->code->locals[in->n].was_passed_over) {
        frame->code->locals[in->n].was_passed_over = true;
        trace_disturb_capture(); /* its signature lacks the variable */
    }
    Value variable = in_library ? FAILURE : in->symbol->variable;
    if (to_call ? is_callable(variable) : value_ok(variable)) return value_retain(variable);
    Value builtin = symbol_builtin(interp, in->symbol, in_library);
    if (is_callable(builtin) || failed(interp->c)) return value_retain(builtin);

    Value found = value_ok(local) ? local : value_ok(variable) ? variable : builtin;
    const char *name = in->symbol->name->bytes;
    if (!value_ok(found))
        refuse_unset(interp, frame, in);
    else if (to_call)
        refuse(interp->c, ERR_TYPE, "cannot call '%s', which is %s", name, value_type(found).text);
    return failed(interp->c) ? FAILURE : value_retain(found);
}

/* The variable that an update changes, which must be set. */
static Value *own_variable(Interp *interp, Frame *frame, const Instruction *in) {
    Value *variable = variable_of(frame, in);
    if (value_ok(*variable)) return variable;
    if (in->n != NO_SLOT && value_ok(in->symbol->variable))
        refuse_foreign_update(interp->c, in->symbol, in->span);
    else
        refuse(interp->c, ERR_NAME, "cannot update '%s', which has no value yet",
               in->symbol->name->bytes);
    return NULL;
}

/* A function may yet be found by local_value, or called as a method in another target. */
static bool let_go(const Interp *interp, Frame *frame, const Instruction *in) {
    Value *variable = variable_of(frame, in);
    bool visible =
        is_callable(*variable) ||
        (in->n == NO_SLOT && (in->symbol->read_from_afar || interp->session.interactive));
    if (!visible) value_replace(variable, FAILURE);
    return true;
}

static bool follow(Ctx *c, Frame *frame, size_t keys) {
    Value *v = &frame->top[-1];
    for (const Value *key = v - keys; key < v; key++)
        if (!replace(frame, 1, value_index(c, *v, *key))) return false;
    return true;
}

static bool unpack(Ctx *c, Frame *frame, const Instruction *in) {
    Value sequence = frame->top[-1];
    int64_t length, wanted = in->n;
    bool has_rest = !value_is_none(in->constant);
    int64_t rest = has_rest ? in->constant.integer : wanted;
    if (sequence.kind == V_STRING) {
        refuse(c, ERR_TYPE, "cannot unpack a string");
        error_hint(c, "a loop over a record gives its names; items(r) gives names and values");
        return false;
    }
    if (!sequence_length(c, sequence, "unpack", &length)) return false;
    if (has_rest ? length < wanted - 1 : length != wanted)
        return refuse(c, ERR_VALUE, "cannot unpack %" PRId64 " value%s into %" PRId64 " name%s",
                      length, length == 1 ? "" : "s", wanted, wanted == 1 ? "" : "s");
    frame->top--;
    bool ok = true;
    for (int64_t i = wanted, spare = length - wanted; ok && i--;)
        ok = push(frame, i == rest ? sequence_tuple(c, sequence, i, spare + 1)
                                   : sequence_item(c, sequence, i > rest ? i + spare : i));
    value_release(sequence);
    return ok;
}

/* Building values */

/* Leaves out the FAILURE that stands for no receiver in a call of a field. */
static bool gather(Ctx *c, Frame *frame, size_t count) {
    const Value *items = frame->top - count;
    size_t skipped = count && !value_ok(items[0]);
    return replace(frame, count, tuple_of(c, items + skipped, count - skipped));
}

static bool extend(Ctx *c, Tuple *t, Value sequence) {
    int64_t length;
    if (!sequence_length(c, sequence, "spread", &length)) return false;
    if (!tuple_reserve(c, t, (size_t)length)) return false;
    for (int64_t i = 0; i < length; i++)
        if (!keep_going(c) || !tuple_push(c, t, sequence_item(c, sequence, i))) return false;
    return true;
}

static bool put(Ctx *c, Record *r, Value name, Value v) {
    if (!require_field_name(c, name)) return false;
    if (record_find(r, name.string) >= 0)
        return refuse(c, ERR_VALUE, "the record would have two fields named '%s'",
                      name.string->bytes);
    return record_set(c, r, name.string, value_retain(v));
}

static Value join(Ctx *c, const Value *strings, size_t count) {
    if (count == 1) return value_retain(strings[0]);
    Text text = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = text_add(c, &text, strings[i].string->bytes, strings[i].string->length);
    return value_from_text(c, &text, ok);
}

/* For `s += t` and `s = s + t`: the variable, if it alone holds s, which can then grow in place. */
static Value *growing_string(Frame *frame, const Instruction *in) {
    Value s = frame->top[-2], t = frame->top[-1];
    if (s.kind != V_STRING || t.kind != V_STRING || in->detail != OPR_ADD ||
        frame->next->opcode != DO_STORE)
        return NULL;
    Value *variable = variable_of(frame, frame->next);
    bool alone = variable->kind == V_STRING && variable->string == s.string && s.object->refs == 2;
    return alone ? variable : NULL;
}

static bool must_check_sites(const Interp *interp, const Frame *frame) {
    return interp->has_moved && !frame->code->in_library;
}

static bool binary(Interp *interp, Frame *frame, const Instruction *in) {
    Value *top = frame->top, *variable = growing_string(frame, in);
    if (variable) {
        if (!string_extend(interp->c, &variable->string, top[-1].string)) return false;
        top[-2] = *variable;
        return frame_pop(frame, 1);
    }
    if (must_check_sites(interp, frame) && !require_one_site(interp->c, top - 2, 2, false))
        return false;
    return replace(frame, 2,
                   in->opcode == DO_AUGMENT
                       ? operate_keeping_type(interp, in->detail, top[-2], top[-1])
                       : operate(interp, in->detail, top[-2], top[-1]));
}

static Value close_over(Interp *interp, Frame *frame, Code *code, const Value *defaults) {
    Ctx *c = interp->c;
    size_t count = code->inherits ? code->local_count : code->parameter_count;
    Function *f = object_new(c, sizeof *f + count * sizeof(Value));
    if (!f) return FAILURE;
    if (!frame->stamp) frame->stamp = ++interp->stamps;
    f->code = code;
    f->maker = frame;
    f->stamp = frame->stamp;
    f->identity = ++interp->stamps;
    for (; f->count < count; f->count++) {
        const Local *local = &code->locals[f->count];
        Value v = local->has_default        ? *defaults++
                  : local->inherited < SELF ? local_value(frame, local->inherited)
                                            : FAILURE;
        if (!object_holds(c, &f->object, v)) {
            value_release(function_value(f));
            return FAILURE;
        }
        f->initial[f->count] = value_retain(v);
    }
    return function_value(f);
}

/* Control */

static bool short_circuit(Ctx *c, Frame *frame, const Instruction *in) {
    Value v = frame->top[-1];
    bool truth;
    if (is_elementwise_in_logic(v)) return true;
    if (!value_to_bool(c, v, &truth)) return false;
    replace(frame, 1, value_bool(truth));
    return truth != (in->detail == OPR_OR) || jump(frame, in);
}

static bool next_item(Ctx *c, Frame *frame, const Instruction *in) {
    Value sequence = frame->top[-2], *position = &frame->top[-1];
    int64_t length;
    if (!sequence_length(c, sequence, "loop over", &length)) {
        if (sequence.kind == V_INT) error_hint(c, "range(n) counts from 0 to n - 1");
        return false;
    }
    if (position->integer == length) return jump(frame, in);
    return push(frame, sequence_item(c, sequence, position->integer++));
}

static bool find_method(Interp *interp, Frame *frame, const Instruction *in) {
    Value receiver = frame->top[-1];
    ptrdiff_t field =
        receiver.kind == V_RECORD ? record_find(receiver.record, in->symbol->name) : -1;
    Value callee = field >= 0 ? value_retain(record_at(interp->c, receiver.record, (size_t)field))
                              : look_up(interp, frame, in, true);
    if (!value_ok(callee)) return false;
    if (field >= 0) value_replace(&receiver, FAILURE);
    frame->top[-1] = callee;
    *frame->top++ = receiver;
    return true;
}

/* `fn note(v) { losses.append(v) }` returns the longer array, which is lost if its caller has no
 * use for that. Other results may be dropped so, as a function can be called for its effects. */
static bool loses_append(const Frame *frame, Value callee) {
    if (frame->code->in_library || frame->next->opcode != DO_RETURN) return false;
    const char *name = builtin_name(callee);
    const Frame *caller = frame->caller;
    return name && !strcmp(name, "append") && caller && !caller->code->in_library &&
           caller->next[-1].opcode == DO_CALL && caller->next[-1].detail & CALL_DISCARDED;
}

static bool call(Interp *interp, Frame *frame, const Instruction *in) {
    const Tuple *names = value_ok(in->constant) ? in->constant.tuple : NULL;
    size_t operands = call_operand_count(in);
    const Value *first = frame->top - operands + 1, callee = first[-1];
    Arguments args = {first, in->n, first + in->n, names};
    if (in->detail & CALL_SPREAD)
        args = (Arguments){first->tuple->items, first->tuple->count, args.named, names};
    else if (in->n && !value_ok(*first))
        args = (Arguments){first + 1, in->n - 1, args.named, names};

    if (is_pure(callee) && (in->detail & CALL_DISCARDED || loses_append(frame, callee)))
        return replace(frame, operands, call_discarding(interp, callee, &args));
    if (callee.kind != V_FUNCTION || callee.function->wrapper)
        return replace(frame, operands, call_value(interp, callee, &args));
    Frame *entered = call_bind(interp, callee.function, &args);
    if (!entered) return false;
    if (must_check_sites(interp, frame) && callee.function->flags & MAPS &&
        !require_one_site(interp->c, entered->slots, entered->code->parameter_count, true)) {
        frame_free(entered);
        return false;
    }
    frame_pop(frame, operands);
    return call_runs_code(entered) ? frame_enter(interp, entered)
                                   : push(frame, call_finish(interp, entered));
}

static bool import(Interp *interp, Frame *frame, Code *code) {
    if (code->last_run == interp->run) return push(frame, NONE);
    code->last_run = interp->run;
    trace_note_effect();
    Frame *entered = frame_new(interp, code, NULL);
    return entered && frame_enter(interp, entered);
}

bool machine_step(Interp *interp, Frame *frame, const Instruction *in) {
    Ctx *c = interp->c;
    Value *top = frame->top, *variable;
    size_t n = in->n;
    bool truth;
    switch ((Opcode)in->opcode) {
    case DO_CONSTANT: return push(frame, value_retain(in->constant));
    case DO_DUP: return push(frame, value_retain(top[-1]));
    case DO_POP: return frame_pop(frame, n);
    case DO_SINK: return sink(top, n);

    case DO_STORE: return value_replace(variable_of(frame, in), *--frame->top);
    case DO_CLEAR: value_replace(&frame->slots[n], FAILURE); break;
    case DO_LOAD: return push(frame, look_up(interp, frame, in, false));
    case DO_LOAD_CALLEE: return push(frame, look_up(interp, frame, in, true));
    case DO_LOAD_OWN:
        variable = own_variable(interp, frame, in);
        return variable && push(frame, value_retain(*variable));
    case DO_LET_GO: return let_go(interp, frame, in);
    case DO_FOLLOW: return follow(c, frame, in->keys);
    case DO_STORE_PATH:
        variable = own_variable(interp, frame, in);
        return variable &&
               value_assign(c, variable, top - in->keys, in->keys, *(top - in->keys - 1)) &&
               frame_pop(frame, in->keys + 1u);
    case DO_UNPACK: return unpack(c, frame, in);

    case DO_UNARY: return replace(frame, 1, operate_unary(interp, in->detail, top[-1]));
    case DO_BINARY:
    case DO_AUGMENT: return binary(interp, frame, in);
    case DO_INDEX: return replace(frame, 2, value_index(c, top[-2], top[-1]));
    case DO_FIELD: return replace(frame, 1, value_field(interp, top[-1], in->symbol));

    case DO_TUPLE: return gather(c, frame, n);
    case DO_LIST:
        return replace(frame, 1, array_from_list(c, top[-1].tuple->items, top[-1].tuple->count));
    case DO_RECORD: return push(frame, record_new(c));
    case DO_PUSH: return tuple_push(c, (top - n - 2)->tuple, *--frame->top);
    case DO_EXTEND: return extend(c, (top - n - 2)->tuple, top[-1]) && frame_pop(frame, 1);
    case DO_PUT: return put(c, (top - n - 3)->record, top[-2], top[-1]) && frame_pop(frame, 2);
    case DO_SLICE: return replace(frame, 3, slice_from_bounds(c, top - 3));
    case DO_QUOTE: return replace(frame, 1, quote_if_string(c, top[-1]));
    case DO_FORMAT: return replace(frame, 2, format_value(c, top[-2], top[-1]));
    case DO_JOIN: return replace(frame, n, join(c, top - n, n));

    case DO_JUMP: return jump(frame, in);
    case DO_LOOP: return keep_going(c) && jump(frame, in);
    case DO_JUMP_UNLESS:
        return value_to_bool(c, top[-1], &truth) && frame_pop(frame, 1) &&
               (truth || jump(frame, in));
    case DO_SHORT_CIRCUIT: return short_circuit(c, frame, in);
    case DO_NEXT: return next_item(c, frame, in);

    case DO_CLOSURE: return replace(frame, n, close_over(interp, frame, in->code, top - n));
    case DO_METHOD: return find_method(interp, frame, in);
    case DO_CALL: return call(interp, frame, in);
    case DO_CHECK: return annotation_check(interp, in->annotation, top[-1]);
    case DO_IMPORT: return import(interp, frame, in->code);
    case DO_RETURN: break; /* for whoever runs the frame */
    }
    return true;
}
