#include "lang/transform/wrapper.h"

#include <string.h>

#include "lang/arrays.h"

bool require_function(Ctx *c, Value v) {
    if (is_callable(v)) return true;
    refuse(c, ERR_TYPE, "expected a function, not %s", value_type(v).text);
    error_hint(c, "pass the function itself, and call what comes back: grad(f)(x)");
    return false;
}

Value wrap(Ctx *c, const Call *call, const Wrapper *wrapper, size_t count) {
    if (!require_function(c, call->args[0])) return FAILURE;
    Function *f = object_new(c, sizeof *f + count * sizeof(Value));
    if (!f) return FAILURE;
    f->code = call->interp->frame->code;
    f->identity = ++call->interp->stamps;
    f->is_builtin = true;
    f->wrapper = wrapper;
    Value v = function_value(f);
    while (f->count < count && object_holds(c, &f->object, call->args[f->count])) {
        f->initial[f->count] = value_retain(call->args[f->count]);
        f->count++;
    }
    if (f->count < count) value_replace(&v, FAILURE);
    return v;
}

Value call_wrapped(Interp *interp, const Function *self, Value positional, const Arguments *args) {
    Arguments given = {positional.tuple->items, positional.tuple->count, args->named, args->names};
    return call_back(interp, self->initial[0], &given);
}

Value wrapper_failure(Ctx *c, const Function *self) {
    const char *name = self->code->name, *message = c->error.message;
    bool is_named = strncmp(message, name, strlen(name)) == 0 && message[strlen(name)] == ':';
    if (c->error.kind != ERR_INTERRUPT && !is_named) error_prefix(c, "%s: ", name);
    return FAILURE;
}

Value leaf_as_array(Ctx *c, void *state, Value leaf) {
    (void)state;
    if (leaf.kind == V_UNKNOWN) return check_as_array(c, leaf);
    bool converts = value_is_weak(leaf) || leaf.kind == V_RANGE || leaf.kind == V_SPARSE;
    return converts ? value_array(c, value_to_tensor(c, leaf)) : value_retain(leaf);
}
