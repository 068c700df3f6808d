/* operations.c: the machine's instructions, on values that may be unknown.
 * Tuples and records only carry their members, so those stay as they are, and a sparse matrix goes
 * to the library. Anything else is probed. */
#include "base/memory.h"
#include "lang/check/checker.h"
#include "lang/format.h"
#include "lang/frame.h"
#include "lang/operator.h"
#include "lang/quick.h"

typedef struct {
    Frame *frame;
    const Instruction *in;
    size_t count; /* of operands */
} Step;

/* The ordinary instruction. It finds its operands where they have been taken from. */
static Value ordinary(Check *k, const void *state, const Value *operands) {
    const Step *step = state;
    Frame *frame = step->frame;
    Value *base = frame->top;
    for (size_t i = 0; i < step->count; i++) *frame->top++ = value_retain(operands[i]);
    if (machine_step(k->interp, frame, step->in))
        return k->interp->frame == frame ? *--frame->top : check_frame(k);
    while (frame->top > base) value_release(*--frame->top);
    return FAILURE;
}

static Value probed(Check *k, const Step *step, const Value *operands, Probe how) {
    how.attempt = ordinary;
    how.state = step;
    how.count = step->count;
    return fit_for_device(k, probe(k, &how, operands));
}

static Value plain(Check *k, const void *step, const Value *operands) {
    return probed(k, step, operands, (Probe){0});
}

static Value unary(Check *k, const void *step, const Value *operand) {
    bool carries = operand->kind == V_TUPLE || operand->kind == V_SPARSE;
    return carries ? ordinary(k, step, operand) : plain(k, step, operand);
}

static Value binary(Check *k, const void *state, const Value *operands) {
    const Step *step = state;
    Operator op = step->in->detail;
    Value a = operands[0], b = operands[1];
    if (op == OPR_IS || op == OPR_IS_NOT)
        return is_unknown(a, ANYTHING) ? unknown(k->c, V_BOOL) : ordinary(k, step, operands);
    if (op == OPR_ADD && likeness(a) == V_TUPLE && likeness(b) == V_TUPLE)
        return a.kind == b.kind && a.kind == V_TUPLE ? ordinary(k, step, operands)
                                                     : chain_tuples(k, a, b);
    if ((op == OPR_IN || op == OPR_NOT_IN) && b.kind == V_RECORD && a.kind != V_UNKNOWN)
        return ordinary(k, step, operands);
    if ((op == OPR_AND || op == OPR_OR) && a.kind == V_BOOL && b.kind == V_TUPLE)
        return ordinary(k, step, operands);
    if (a.kind == V_SPARSE || b.kind == V_SPARSE) return ordinary(k, step, operands);
    bool compares = op >= OPR_EQUAL && op <= OPR_NOT_IN;
    return probed(k, step, operands, (Probe){.fallback = compares ? V_BOOL : ANYTHING});
}

/* Parts of values */

static Value part(Check *k, const void *step, const Value *operands) {
    (void)step;
    return read_part(k, operands[0], operands[1]);
}

static Value field(Check *k, const void *state, const Value *operands) {
    const Step *step = state;
    const String *name = step->in->symbol->name;
    if (operands->kind == V_SPARSE ||
        (operands->kind == V_RECORD && record_find(operands->record, name) >= 0))
        return ordinary(k, step, operands);
    return probed(k, step, operands, (Probe){.types_only = true});
}

static bool store_path(Check *k, Frame *frame, const Instruction *in) {
    Value *variable = variable_of(frame, in), *keys = frame->top - in->keys;
    bool is_plain = in->keys == 1 && value_is_container(*variable) &&
                    (keys->kind == V_STRING || keys->kind == V_INT);
    if (is_plain || !value_ok(*variable)) return machine_step(k->interp, frame, in);
    Value v = with_part(k, *variable, keys[-1], keys, in->keys);
    return value_ok(v) && value_replace(variable, v) && frame_pop(frame, in->keys + 1u);
}

static bool follow(Check *k, Frame *frame, size_t keys) {
    Value *v = &frame->top[-1];
    for (const Value *key = v - keys; key < v; key++)
        if (!value_replace(v, read_part(k, *v, *key))) return false;
    return true;
}

/* The items, last first, as DO_UNPACK leaves them. */
static Value unpack_case(Check *k, const void *state, const Value *operand) {
    const Step *step = state;
    const Instruction *in = step->in;
    Frame *frame = step->frame;
    Value *base = frame->top;
    bool has_rest = !value_is_none(in->constant);
    Value v = is_boundless(k, *operand) ? as_unknown_tuple(k, *operand, "unpack") : NONE;
    if (v.kind == V_UNKNOWN && (has_rest || v.unknown->count == OPEN_COUNT)) {
        int64_t count = v.unknown->count, spare = count < in->n ? OPEN_COUNT : count - in->n + 1;
        for (int64_t i = in->n; i--;) {
            Value item = value_retain(v.unknown->detail);
            *frame->top++ =
                has_rest && i == in->constant.integer ? unknown_tuple(k->c, item, spare) : item;
        }
    } else if (value_ok(v)) {
        *frame->top++ = v.kind == V_UNKNOWN ? value_range(k->c, 0, 1, v.unknown->count)
                                            : value_retain(*operand);
        if (!failed(k->c) && machine_step(k->interp, frame, in) && v.kind == V_UNKNOWN)
            for (Value *item = base; item < frame->top; item++)
                *item = value_retain(v.unknown->detail);
    }
    value_replace(&v, failed(k->c) ? FAILURE : tuple_of(k->c, base, in->n));
    frame_pop(frame, (size_t)(frame->top - base));
    return v;
}

static bool unpack(Check *k, Frame *frame, const Instruction *in) {
    if (!is_boundless(k, frame->top[-1])) return machine_step(k->interp, frame, in);
    Value v = *--frame->top;
    if (!value_replace(&v,
                       by_cases(k, &(Probe){unpack_case, &(Step){frame, in, 1}, .count = 1}, &v)))
        return false;
    for (size_t i = 0; i < in->n; i++) *frame->top++ = value_retain(v.tuple->items[i]);
    value_release(v);
    return true;
}

/* Building values */

/* Paths share what a comprehension has collected, which the machine would change in place. */
static bool collect(Check *k, Frame *frame, const Instruction *in) {
    Ctx *c = k->c;
    size_t count = in->opcode == DO_PUT ? 2 : 1;
    Value *operands = frame->top - count, *whole = operands - in->n - 1;
    bool is_plain = in->opcode == DO_PUT      ? operands->kind != V_UNKNOWN
                    : in->opcode == DO_EXTEND ? !is_boundless(k, *operands)
                                              : true;
    if (is_plain && whole->kind != V_UNKNOWN)
        return value_unshare(c, whole) && machine_step(k->interp, frame, in);
    Value more = in->opcode == DO_PUSH ? tuple_of(c, operands, 1) : value_retain(*operands);
    if (value_ok(more))
        value_replace(&more, in->opcode == DO_PUT ? anything(c) : chain_tuples(k, *whole, more));
    return value_replace(whole, more) && frame_pop(frame, count);
}

static Value list(Check *k, const void *step, const Value *operand) {
    Value v = *operand;
    if (v.kind == V_TUPLE) {
        bool may_be_array = true;
        for (size_t i = 0; i < v.tuple->count; i++)
            may_be_array &=
                !value_is_container(v.tuple->items[i]) && v.tuple->items[i].kind != V_STRING;
        return may_be_array ? probed(k, step, operand, (Probe){.uniform = true}) : value_retain(v);
    }
    if (!is_unknown(v, V_TUPLE)) return value_retain(v);
    Value pair = tuple_of(k->c, (Value[]){v.unknown->detail, v.unknown->detail}, 2);
    if (!value_ok(pair) || !value_replace(&pair, list(k, step, &pair))) return FAILURE;
    if (pair.kind == V_ARRAY) {
        Shape shape = tensor_shape(pair.array);
        shape.dims[0] = v.unknown->count == OPEN_COUNT ? open_size(k) : v.unknown->count;
        value_replace(&pair, unknown_array(k->c, pair.array->dtype, &shape));
    } else {
        value_replace(&pair, pair.kind == V_TUPLE ? value_retain(v) : anything(k->c));
    }
    return pair;
}

/* An array is formatted as its elements are, so one of them shows whether the format suits it. */
static Value format(Check *k, const void *step, const Value *operands) {
    Value v = operands[0], spec = operands[1];
    if (spec.kind == V_UNKNOWN) return unknown(k->c, V_STRING);
    if (v.kind != V_ARRAY || !tensor_is_unknown(k->c, v.array))
        return probed(k, step, operands, (Probe){.fallback = V_STRING});
    Value text = weak_from_scalar(k->c, v.array->dtype, (Scalar){{0}});
    if (value_ok(text) && value_replace(&text, format_value(k->c, text, spec)))
        value_replace(&text, unknown(k->c, V_STRING));
    return text;
}

static Value text(Check *k, const void *state, const Value *operands) {
    const Step *step = state;
    if (step->in->opcode == DO_QUOTE && !is_unknown(*operands, V_STRING))
        return ordinary(k, step, operands);
    return probed(k, step, operands, (Probe){.fallback = V_STRING, .uniform = true});
}

/* Calls */

static Value call(Check *k, const void *state, const Value *operands) {
    const Step *step = state;
    Value callee = operands[0];
    bool spreads_unknown = step->in->detail & CALL_SPREAD && operands[1].kind == V_UNKNOWN;
    if (is_unknown(callee, ANYTHING) || spreads_unknown) return anything(k->c);
    if (callee.kind == V_DTYPE && step->count == 2 && operands[1].kind != V_SPARSE)
        return plain(k, step, operands);
    return ordinary(k, step, operands);
}

static bool find_method(Check *k, Frame *frame, const Instruction *in) {
    Value receiver = frame->top[-1];
    if (machine_step(k->interp, frame, in)) return true;
    if (k->c->error.kind != ERR_NAME || !hides_record(receiver)) return false;
    error_forgive(k);
    *frame->top++ = FAILURE;
    return value_replace(&frame->top[-2], anything(k->c));
}

/* Takes `count` operands off the stack, and leaves what `rule` makes of them. */
static bool apply(Check *k, Frame *frame, const Instruction *in, size_t count, Attempt *rule) {
    enum { FEW = 8 };
    Value few[FEW], *operands = count <= FEW ? few : mem_zeroed(k->c, count, sizeof *operands);
    if (!operands) return false;
    for (size_t i = count; i--;) operands[i] = *--frame->top;
    /* The program's own functions take alternatives as they are. */
    bool whole = rule == call && operands->kind == V_FUNCTION && !operands->function->is_builtin;
    Step step = {frame, in, count};
    Value v = whole ? rule(k, &step, operands)
                    : by_cases(k, &(Probe){rule, &step, .count = count}, operands);
    for (size_t i = 0; i < count; i++) value_release(operands[i]);
    if (operands != few) mem_free(operands);
    if (value_ok(v)) *frame->top++ = v;
    return value_ok(v);
}

static bool operate_quickly(Frame *frame, const Instruction *in) {
    Value result;
    if (!quick_binary(in->detail, &frame->top[-2], &frame->top[-1], &result)) return false;
    (--frame->top)[-1] = result;
    return true;
}

/* A file that `infer` imports has still to be run by the program. */
static bool import(Check *k, Frame *frame, const Instruction *in) {
    uint64_t last_run = in->code->last_run;
    bool ok = apply(k, frame, in, 0, ordinary);
    if (k->is_call) in->code->last_run = last_run;
    return ok;
}

bool check_step(Check *k, Frame *frame, const Instruction *in) {
    switch ((Opcode)in->opcode) {
    case DO_FOLLOW: return follow(k, frame, in->keys);
    case DO_STORE_PATH: return store_path(k, frame, in);
    case DO_UNPACK: return unpack(k, frame, in);
    case DO_UNARY: return apply(k, frame, in, 1, unary);
    case DO_BINARY:
    case DO_AUGMENT: return operate_quickly(frame, in) || apply(k, frame, in, 2, binary);
    case DO_INDEX: return apply(k, frame, in, 2, part);
    case DO_FIELD: return apply(k, frame, in, 1, field);
    case DO_LIST: return apply(k, frame, in, 1, list);
    case DO_PUSH:
    case DO_EXTEND:
    case DO_PUT: return collect(k, frame, in);
    case DO_SLICE: return apply(k, frame, in, 3, plain);
    case DO_QUOTE: return apply(k, frame, in, 1, text);
    case DO_FORMAT: return apply(k, frame, in, 2, format);
    case DO_JOIN: return apply(k, frame, in, in->n, text);
    case DO_METHOD: return find_method(k, frame, in);
    case DO_CALL: return apply(k, frame, in, call_operand_count(in), call);
    case DO_IMPORT: return import(k, frame, in);
    default: return machine_step(k->interp, frame, in);
    }
}

static Value truth_once(Check *k, const void *in_logic, const Value *operand) {
    bool truth;
    if (*(const bool *)in_logic && is_elementwise_in_logic(*operand)) return NONE;
    return value_to_bool(k->c, *operand, &truth) ? value_bool(truth) : FAILURE;
}

Value check_truth(Check *k, Value v, bool in_logic) {
    if (v.kind != V_UNKNOWN && v.kind != V_ARRAY) return truth_once(k, &in_logic, &v);
    if (is_unknown(v, V_TUPLE)) return unknown(k->c, V_BOOL);
    return probe(k, &(Probe){truth_once, &in_logic, .count = 1}, &v);
}
