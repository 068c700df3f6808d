#include "lang/transform/slopes.h"

#include "lang/array/array.h"
#include "lang/machine.h"
#include "lang/names.h"

static Value function_for(Interp *interp, Op op, int operand) {
    Value *function = &interp->slopes[op][operand];
    Text source = {0};
    if (!value_ok(*function) &&
        text_printf(interp->c, &source, "fn(y, a, b, c) = %s", ops[op].slopes[operand]))
        *function = compile_builtin(interp, ops[op].name, source.bytes, PURE | OWN_WORDS);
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

Slopes slopes_of(Interp *interp) { return (Slopes){slope, interp}; }
