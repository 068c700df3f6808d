/* check.c: the start and the end of a check, and `infer`. */
#include "base/interrupt.h"
#include "base/memory.h"
#include "lang/call.h"
#include "lang/check/checker.h"
#include "plan/engine.h"

enum { MAX_WORK = 1 << 24 };

bool spend(Check *k, uint64_t work) {
    if ((k->work += work) <= MAX_WORK) return keep_going(k->c);
    k->gave_up |= !failed(k->c);
    return refuse(k->c, ERR_LIMIT, "the check has too much to do");
}

bool error_is_fatal(const Check *k) {
    return k->gave_up || k->c->error.kind == ERR_MEMORY || k->c->error.kind == ERR_INTERRUPT;
}

void error_forgive(Check *k) {
    if (!failed(k->c)) return;
    error_clear(k->c);
    k->interp->unwinding = k->deliberate = k->final = false;
}

Value dead_end(Check *k) { return fail_value(k->c, ERR_EXIT, "exit"); }

/* Only what has no other holder is new: a lacking input may yet be converted. */
static bool device_has(Ctx *c, Value v) {
    for (size_t i = 0; v.kind == V_RECORD && v.object->refs == 1 && i < v.record->count; i++)
        if (!device_has(c, v.record->fields[i].value)) return false;
    return v.kind != V_ARRAY || v.array->refs > 1 || engine_supports(c, v.array);
}

Value fit_for_device(Check *k, Value v) {
    if (!device_has(k->c, v)) value_replace(&v, FAILURE);
    return v;
}

bool check_begin(Interp *interp) {
    Ctx *c = interp->c;
    Check *k = mem_alloc(c, sizeof *k), *outer = interp->session.check;
    if (!k) return false;
    *k = (Check){interp,
                 c,
                 outer,
                 c->guesses,
                 .has_open_sizes = outer && outer->has_open_sizes,
                 .saved = record_new(c)};
    interp->session.check = k;
    c->guesses = &k->no_guesses;
    if (value_ok(k->saved)) return true;
    check_end(interp);
    return false;
}

void check_end(Interp *interp) {
    Check *k = interp->session.check;
    interp->session.check = k->outer;
    k->c->guesses = k->outer_guesses;
    notes_free(k);
    value_release(k->saved);
    mem_free(k);
}

/* What a failure that is no fault of the program's stands for. */
static Value excuse(Check *k) {
    if (k->gave_up) {
        k->gave_up = false;
        k->work = 0;
        error_forgive(k);
        session_note(&k->interp->session, "the check stopped early: it had too much to do");
        return anything(k->c);
    }
    if (k->c->error.kind == ERR_EXIT || (k->deliberate && k->may_exit)) {
        error_forgive(k);
        return NONE;
    }
    if (k->has_open_sizes) describe_open_sizes(k->c->error.message);
    return FAILURE;
}

Value check_conclude(Check *k, Value result, const char *path, const char *format) {
    Text text = {0};
    bool ok = value_ok(result) &&
              (!path || value_is_none(result) || check_saving(k, path, format, result)) &&
              describe_type(k, &text, result);
    if (!ok) {
        text.length = 0;
        ok = value_replace(&result, excuse(k)) && describe_type(k, &text, result);
    }
    value_release(result);
    return value_from_text(k->c, &text, ok);
}

/* infer */

/* A function can change top-level variables only by an import. */
static Value save_globals(Interp *interp) {
    Value saved = tuple_new(interp->c, interp->symbol_names.record->count);
    for (size_t i = 0; value_ok(saved) && i < saved.tuple->count; i++)
        saved.tuple->items[i] = value_retain(interp->symbols[i]->variable);
    return saved;
}

static void restore_globals(Interp *interp, Value saved) {
    for (size_t i = 0; i < saved.tuple->count; i++)
        value_replace(&interp->symbols[i]->variable, value_retain(saved.tuple->items[i]));
}

static Value infer_call(Check *k, Value f, Value args) {
    k->is_call = true;
    Value v = check_obscure(k->c, value_retain(args));
    if (value_ok(v)) value_replace(&v, call_function(k->interp, f, v.tuple->items, v.tuple->count));
    return check_conclude(k, v, NULL, NULL);
}

static Value infer(Ctx *c, const Call *call) {
    Interp *interp = call->interp;
    if (!is_callable(call->args[0]))
        return fail_value(c, ERR_TYPE, "the first argument must be a function, not %s",
                          value_type(call->args[0]).text);
    Session session = interp->session;
    Value globals = save_globals(interp), type = FAILURE;
    if (value_ok(globals) && check_begin(interp)) {
        type = infer_call(interp->session.check, call->args[0], call->args[1]);
        check_end(interp);
        restore_globals(interp, globals);
        interp->session = session;
    }
    value_release(globals);
    return session.check ? blur(c, type) : type;
}

const Builtin infer_builtins[] = {
    {"infer", "f, *args", infer, PURE, 0,
     "The type of f(*args) as text, found as --check finds it: nothing is computed, printed or\n"
     "saved. A size that depends on the elements of the arguments is `?`.\n"
     "  > infer(fn(a) = a[a[:, 0] > 0] @ a.T, ones(1000000, 3, dtype=f32))\n"
     "  f32[?, 1000000]"},
    {0},
};
