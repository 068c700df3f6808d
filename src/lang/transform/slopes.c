#include "lang/transform/slopes.h"

#include <stdio.h>

#include "lang/array/array.h"
#include "lang/machine.h"
#include "lang/names.h"
#include "tensor/routine.h"

static Value function_for(Interp *interp, Op op, int operand) {
    Value *function = &interp->slopes[op][operand];
    Text source = {0};
    if (!value_ok(*function) &&
        text_printf(interp->c, &source, "fn(y, a, b, c) = %s", ops[op].slopes[operand]))
        *function = builtin_from_source(interp, ops[op].name, source.bytes, PURE | OWN_WORDS);
    text_free(&source);
    return *function;
}

static Tensor *slope(Ctx *c, void *interp, const Origin *origin, int operand) {
    Value args[1 + MAX_ARITY] = {{V_ARRAY, .array = origin->result}, NONE, NONE, NONE};
    for (int i = 0; i < origin->count; i++)
        args[1 + i] = (Value){V_ARRAY, .array = origin->inputs[i]};
    Value v = function_for(interp, origin->op, operand);
    if (value_ok(v)) v = call_function(interp, v, args, COUNT_OF(args));
    if (v.kind == V_ARRAY || !value_ok(v)) return v.array;
    DType dtype = origin->inputs[operand]->dtype;
    Tensor *t =
        value_to_tensor_of(c, v, v.kind == V_COMPLEX ? dtype_promote(dtype, DT_C64) : dtype);
    value_release(v);
    return t;
}

static Value borrowed(Tensor *t) { return t ? (Value){V_ARRAY, .array = t} : NONE; }

static Value tuple_of_tensors(Ctx *c, Tensor *const *tensors, int count) {
    Value items[MAX_ROUTINE_INPUTS];
    for (int i = 0; i < count; i++) items[i] = borrowed(tensors[i]);
    return tuple_of(c, items, (size_t)count);
}

static Value tuple_of_bits(Ctx *c, unsigned bits, int count) {
    Value items[MAX_ROUTINE_INPUTS];
    for (int i = 0; i < count; i++) items[i] = value_bool(bits >> i & 1);
    return tuple_of(c, items, (size_t)count);
}

static Value call_rule(Ctx *c, Interp *interp, const Origin *origin, bool pulls, unsigned moving,
                       const Tensors *changes) {
    const Routine *routine = origin->routine;
    char name[64];
    snprintf(name, sizeof name, "_%s_%s", routines[routine->id].name, pulls ? "pull" : "push");
    Value inputs = tuple_of_tensors(c, origin->inputs, origin->count);
    Value other = pulls ? tuple_of_bits(c, moving, origin->count)
                        : tuple_of_tensors(c, changes->items, origin->count);
    Value args[4 + MAX_SETTINGS] = {pulls ? borrowed(changes->items[0]) : other,
                                    borrowed(origin->result), inputs, other};
    size_t count = pulls ? 4 : 3;
    for (int i = 0; i < routine->count; i++)
        args[count++] = routine->reals >> i & 1 ? value_float(routine->settings[i].real)
                                                : value_int(routine->settings[i].whole);
    const char *outer = interp->deriving;
    interp->deriving = routine->caller;
    Value result = call_library(interp, name, args, count);
    interp->deriving = outer;
    value_release(inputs);
    value_release(other);
    return result;
}

static bool follow_rule(Ctx *c, void *interp, const Origin *origin, unsigned rule, unsigned moving,
                        const Tensors *changes, Tensors *results) {
    Value v = call_rule(c, interp, origin, rule == PULL, moving, changes);
    const Value *items = v.kind == V_TUPLE ? v.tuple->items : &v;
    size_t count = v.kind == V_TUPLE ? v.tuple->count : value_ok(v);
    for (size_t i = 0; i < count; i++)
        if (items[i].kind == V_ARRAY) results->items[i] = tensor_retain(items[i].array);
    value_release(v);
    return value_ok(v);
}

Slopes slopes_of(Interp *interp) { return (Slopes){slope, follow_rule, interp}; }
