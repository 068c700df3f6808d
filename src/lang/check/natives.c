/* natives.c: the built-ins that are written in C, under a check.
 * Most are probed. The rules are for those that have effects, only carry their arguments, or would
 * work through a long sequence. */
#include <string.h>

#include "lang/array/arguments.h"
#include "lang/array/array.h"
#include "lang/check/checker.h"
#include "lang/plots.h"

typedef Value NativeRule(Check *k, const Call *call);

static size_t argument_count(const Check *k) { return k->interp->frame->code->parameter_count; }

static Value as_usual(Check *k, const Call *call) { return call->builtin->run(k->c, call); }

typedef struct {
    const Call *call;
    NativeRule *run;
} Trial;

static Value run_on(Check *k, const void *state, const Value *args) {
    const Trial *trial = state;
    Call call = *trial->call;
    call.args = args;
    return trial->run(k, &call);
}

Value run_builtin(Check *k, const void *call, const Value *args) {
    return run_on(k, &(Trial){call, as_usual}, args);
}

static Value probed(Check *k, const Call *call, NativeRule *run, Probe how) {
    how.attempt = run_on;
    how.state = &(Trial){call, run};
    how.count = argument_count(k);
    return fit_for_device(k, probe(k, &how, call->args));
}

/* Effects */

static Value nothing(Check *k, const Call *call) {
    (void)k, (void)call;
    return NONE;
}

static Value first_argument(Check *k, const Call *call) {
    (void)k;
    return value_retain(call->args[0]);
}

static Value move(Check *k, const Call *call) {
    return (call->args[1].kind == V_UNKNOWN ? first_argument : as_usual)(k, call);
}

static Value any_time(Check *k, const Call *call) {
    (void)call;
    return unknown(k->c, V_FLOAT);
}

static Value any_text(Check *k, const Call *call) {
    return probed(k, call, as_usual, (Probe){.fallback = V_STRING, .uniform = true});
}

/* Borrowed, and none if it would take data to show it. */
static Value message_of(Value v) {
    if (is_unknown(v, V_STRING)) return v.unknown->detail;
    return v.kind == V_STRING || value_is_weak(v) ? v : NONE;
}

/* What the library raises is a fault like any other. */
static bool is_called_by_program(const Check *k) {
    const Frame *caller = k->interp->frame->caller;
    return !caller || !caller->code->in_library;
}

static Value raise_error(Check *k, const Call *call) {
    Value message = message_of(call->args[0]);
    k->deliberate = is_called_by_program(k);
    if (value_is_none(message)) return fail_value(k->c, ERR_VALUE, "the program raises an error");
    return run_builtin(k, call, &message);
}

/* A check drops the legends that mark comparisons, so a row is known by its fields. */
static bool holds_comparison(Check *k, Value v) {
    if (v.kind == V_UNKNOWN) return holds_comparison(k, v.unknown->detail);
    if (v.kind == V_RECORD && record_find_text(v.record, "ulp_at", strlen("ulp_at")) >= 0)
        return true;
    for (size_t i = 0; value_is_container(v) && i < member_count(v) && spend(k, 1); i++)
        if (holds_comparison(k, member_peek(v, i))) return true;
    return false;
}

static Value assertion(Check *k, const Call *call) {
    if (holds_comparison(k, call->args[0])) return NONE;
    if (failed(k->c)) return FAILURE;
    Value args[] = {call->args[0], message_of(call->args[1])};
    Value outcome = probe(k, &(Probe){run_builtin, call, .count = 2}, args);
    value_release(outcome);
    k->deliberate = k->c->error.kind == ERR_ASSERT && is_called_by_program(k);
    return value_ok(outcome) ? NONE : FAILURE;
}

static Value leave(Check *k, const Call *call) {
    k->may_exit |= call->args[0].kind != V_INT || !call->args[0].integer;
    return dead_end(k);
}

static Value plot_once(Check *k, const Call *call) { return plot_rehearse(k->c, call); }

static Value check_plot(Check *k, const Call *call) {
    Value path = probed(k, call, plot_once, (Probe){0});
    if (!value_ok(path) || value_is_none(path)) return path;
    Value args[] = {path, unknown_array(k->c, DT_U8, &(Shape){3, {open_size(k), open_size(k), 3}})};
    if (path.kind == V_BOOL) return args[1];
    Value outcome = value_ok(args[1]) ? check_save(k, &(Call){.args = args}) : FAILURE;
    value_release(args[0]);
    value_release(args[1]);
    return outcome;
}

/* Arrays */

static Value draw_once(Check *k, const Call *call) {
    Shape shape;
    DType dtype = strcmp(call->builtin->name, "_random_words") ? DT_I64 : DT_U64;
    return value_to_shape(k->c, call->args[0], &shape) ? unknown_array(k->c, dtype, &shape)
                                                       : FAILURE;
}

static Value draw(Check *k, const Call *call) { return probed(k, call, draw_once, (Probe){0}); }

static Value choose_once(Check *k, const Call *call) {
    if (call->args[0].kind != V_ARRAY || !call->args[0].array->rank) return anything(k->c);
    Shape shape = tensor_shape(call->args[0].array);
    shape.dims[shape.rank - 1] = call->args[1].integer;
    return unknown_array(k->c, DT_I64, &shape);
}

static Value choose(Check *k, const Call *call) { return probed(k, call, choose_once, (Probe){0}); }

/* The library passes only one kind here, but a check may take a path that a run would not. */
static Value on_kind(Check *k, const Call *call, ValueKind kind) {
    return likeness(call->args[0]) == kind ? probed(k, call, as_usual, (Probe){0}) : anything(k->c);
}

static Value on_array(Check *k, const Call *call) { return on_kind(k, call, V_ARRAY); }
static Value on_tuple(Check *k, const Call *call) { return on_kind(k, call, V_TUPLE); }

/* Guesses would hardly hit on sizes with the right product, so those are taken on trust. */
static Value reshape_once(Check *k, const Call *call) {
    Ctx *c = k->c;
    Shape shape;
    if (!value_to_ints(c, call->args[1], "a size", &shape)) return FAILURE;
    if (!c->guesses->used) return as_usual(k, call);
    Tensor *t = value_to_tensor(c, call->args[0]);
    if (!t) return FAILURE;
    DType dtype = t->dtype;
    tensor_release(t);
    for (int i = 0; i < shape.rank; i++)
        if (shape.dims[i] == -1) shape.dims[i] = open_size(k);
    return unknown_array(c, dtype, &shape);
}

static Value reshape(Check *k, const Call *call) {
    return probed(k, call, reshape_once, (Probe){0});
}

/* Sequences and records */

static Value on_record(Check *k, const Call *call) {
    for (size_t i = 0; i < argument_count(k); i++)
        if (call->args[i].kind == V_UNKNOWN) return anything(k->c);
    return as_usual(k, call);
}

static Value argument(Check *k, const Call *call) {
    return call->args[0].kind == V_UNKNOWN ? anything(k->c) : as_usual(k, call);
}

static Value length(Check *k, const Call *call) {
    if (!is_boundless(k, call->args[0])) return as_usual(k, call);
    Value v = as_unknown_tuple(k, call->args[0], "take the length of");
    if (!value_ok(v)) return FAILURE;
    int64_t count = v.unknown->count;
    value_release(v);
    return count == OPEN_COUNT ? unknown(k->c, V_INT) : value_int(count);
}

static Value to_tuple(Check *k, const Call *call) {
    if (!is_boundless(k, call->args[0])) return as_usual(k, call);
    return as_unknown_tuple(k, call->args[0], "make a tuple of");
}

static Value zipped(Check *k, const Value *sequences, size_t count) {
    Value item = tuple_new(k->c, count);
    int64_t shortest = INT64_MAX;
    for (size_t i = 0; value_ok(item) && i < count; i++) {
        Value v = as_unknown_tuple(k, sequences[i], "loop over");
        if (value_ok(v)) shortest = min_i64(shortest, v.unknown->count);
        if (!value_ok(v) || !tuple_set(k->c, item.tuple, i, value_retain(v.unknown->detail)))
            value_replace(&item, FAILURE);
        value_release(v);
    }
    return unknown_tuple(k->c, item, shortest);
}

static Value zip(Check *k, const Call *call) {
    const Tuple *sequences = call->args[0].tuple;
    bool all_long = sequences->count, any_open = false;
    for (size_t i = 0; i < sequences->count; i++) {
        Value v = sequences->items[i];
        all_long &= is_boundless(k, v);
        any_open |= v.kind == V_UNKNOWN || has_open_length(k, v);
    }
    return all_long || any_open ? zipped(k, sequences->items, sequences->count) : as_usual(k, call);
}

static Value enumerate(Check *k, const Call *call) {
    if (!is_boundless(k, call->args[0]) && call->args[1].kind == V_INT) return as_usual(k, call);
    Value v = value_range(k->c, 0, 1, INT64_MAX);
    if (value_ok(v)) value_replace(&v, zipped(k, (Value[]){v, call->args[0]}, 2));
    return v;
}

static Value append(Check *k, const Call *call) {
    Value sequence = call->args[0], item = call->args[1];
    ValueKind kind = likeness(item);
    bool is_row = kind == ANYTHING || kind == V_ARRAY || kind == V_RANGE || is_number(item);
    bool starts_tuple =
        sequence.kind == V_ARRAY && sequence.array->rank == 1 && !sequence.array->size && !is_row;
    if (sequence.kind == V_TUPLE || starts_tuple) return as_usual(k, call);
    if (!is_unknown(sequence, V_TUPLE)) return probed(k, call, as_usual, (Probe){0});
    Value v = tuple_of(k->c, &item, 1);
    if (value_ok(v)) value_replace(&v, chain_tuples(k, sequence, v));
    return v;
}

/* Functions of functions */

/* Whether `map` would take for a leaf what may have members. */
static bool hides_members(Value v) {
    const Tuple *cases = is_unknown(v, EITHER) ? v.unknown->detail.tuple : NULL;
    for (size_t i = 0; cases && i < cases->count; i++)
        if (likeness(cases->items[i]) == V_TUPLE) return true;
    return hides_record(v) || is_unknown(v, V_TUPLE);
}

static Value map(Check *k, const Call *call) {
    if (call->args[0].kind != V_UNKNOWN && !holds_unknown(k, call->args[1], hides_members))
        return as_usual(k, call);
    return failed(k->c) ? FAILURE : anything(k->c);
}

static const struct {
    const char *name;
    NativeRule *rule;
} rules[] = {
    {"print", nothing},
    {"eprint", nothing},
    {"help", nothing},
    {"eval", first_argument},
    {"_store", first_argument},
    {"_beside", first_argument},
    {"async_eval", first_argument},
    {"wait", first_argument},
    {"to", move},
    {"now", any_time},
    {"str", any_text},
    {"error", raise_error},
    {"exit", leave},
    {"load", check_load},
    {"save", check_save},
    {"glob", check_glob},
    {"plot", check_plot},
    {"scatter_plot", check_plot},
    {"hist", check_plot},
    {"imshow", check_plot},
    {"_random_words", draw},
    {"_permutation", draw},
    {"_choose", choose},
    {"_reshape", reshape},
    {"_concat", on_tuple},
    {"_with_derivatives", on_array},
    {"_unlist", as_usual},
    {"arg", argument},
    {"keys", on_record},
    {"values", on_record},
    {"items", on_record},
    {"has", on_record},
    {"_parts", on_record},
    {"_as_sparse", on_record},
    {"_as_comparison", first_argument},
    {"_try_member", on_record},
    {"len", length},
    {"tuple", to_tuple},
    {"zip", zip},
    {"enumerate", enumerate},
    {"append", append},
    {"map", map},
    {"vjp", check_transform},
    {"jvp", check_transform},
    {"compile", check_transform},
    {"stop_gradient", as_usual},
    {"infer", as_usual},
    {"assert", assertion},
};

static bool asks_about_types(const Builtin *builtin) {
    for (const Builtin *b = type_builtins; b->name; b++)
        if (b == builtin) return true;
    return !strncmp(builtin->name, "_is_", strlen("_is_"));
}

Value check_native(Check *k, const Call *call) {
    const char *name = call->builtin->name;
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (*rules[i].name == *name && !strcmp(rules[i].name, name)) return rules[i].rule(k, call);
    return probed(k, call, as_usual, (Probe){.types_only = asks_about_types(call->builtin)});
}
