/* transforms.c: grad, vmap and their kin under a check.
 * They run as ever, on a trace that may have gaps, as a probe or a join makes arrays anew. That
 * changes none of the types that they give, but their elements cannot be trusted. */
#include "lang/check/checker.h"
#include "lang/transform/wrapper.h"

/* Takes `v`. What a transform itself says of unknown values or open sizes counts for nothing. */
static Value outcome(Check *k, Value v, const Value *args, size_t count) {
    if (value_ok(v)) return check_obscure(k->c, v);
    if (error_is_fatal(k) || k->interp->unwinding) return FAILURE;
    bool in_doubt = k->has_open_sizes && describe_open_sizes(k->c->error.message);
    for (size_t i = 0; !in_doubt && i < count; i++) in_doubt = holds_unknown(k, args[i], NULL);
    if (!in_doubt || error_is_fatal(k)) return FAILURE;
    error_forgive(k);
    return anything(k->c);
}

Value check_wrapper(Check *k, Value wrapper, const Arguments *args) {
    Function *f = wrapper.function;
    for (size_t i = 0; i < f->count; i++)
        if (holds_unknown(k, f->initial[i], NULL)) return failed(k->c) ? FAILURE : anything(k->c);
    return outcome(k, f->wrapper->call(k->interp, f, args), args->items, args->count);
}

Value check_transform(Check *k, const Call *call) {
    size_t count = k->interp->frame->code->parameter_count;
    return outcome(k, call->builtin->run(k->c, call), call->args, count);
}

Value check_as_array(Ctx *c, Value v) {
    const Tuple *cases = is_unknown(v, EITHER) ? v.unknown->detail.tuple : NULL;
    if (cases && cases->count == 2 && is_absorbed(cases->items[0], cases))
        return value_retain(cases->items[1]);
    if (!is_number(v)) return is_unknown(v, V_STRING) ? value_retain(v) : anything(c);
    return unknown_array(c, dtype_default(number_kind(v)), &(Shape){0});
}
