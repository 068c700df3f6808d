/* elementwise.c: operators, and a built-in for each row of ops.def.
 * A weak number takes the type of the other operands, as NEP 50 has it. But bf16 and the smaller
 * floats would leave little of it, so it meets them in f32, as in ml_dtypes and PyTorch. */
#include <math.h>

#include "lang/array/array.h"
#include "lang/array/element.h"
#include "lang/weak.h"

/* What `values` promote to. `strong` holds the tensor of each that is not weak. */
static DType promote(const Value *values, Tensor *const *strong, int count) {
    DType dtype = DT_BOOL;
    for (int i = 0, seen = 0; i < count; i++)
        if (strong[i]) dtype = seen++ ? dtype_promote(dtype, strong[i]->dtype) : strong[i]->dtype;
    for (int i = 0; i < count; i++)
        if (!strong[i]) dtype = dtype_promote_weak(dtype, weak_kind(values[i]));
    return dtype;
}

static Tensor *weak_operand(Ctx *c, Op op, Value v, DType dtype) {
    if (ops[op].rule != RULE_TEST || weak_fits(v, dtype)) return value_to_tensor_of(c, v, dtype);
    /* An integer that does not fit lies beyond every element, and so compares as infinity does. */
    return tensor_scalar(c, DT_F32, scalar_from_double(DT_F32, weak_real(v) * INFINITY));
}

/* `*result` is the type that the op should give. */
static bool make_operands(Ctx *c, Op op, const Value *values, Tensor **operands, DType *result) {
    int arity = ops[op].arity, first = ops[op].rule == RULE_SELECT;
    if (first && !(operands[0] = value_to_tensor_of(c, values[0], DT_BOOL))) return false;
    for (int i = first; i < arity; i++)
        if (!value_is_weak(values[i]) && !(operands[i] = value_to_tensor(c, values[i])))
            return false;

    DType promoted = promote(values + first, operands + first, arity - first), dtype;
    if (!op_types(op, promoted, &dtype, result))
        dtype = promoted; /* tensor_map will say why */
    else if (dtype_is_inexact(dtype) && op != OP_where)
        dtype = dtype_standard(dtype);
    for (int i = first; i < arity; i++)
        if (!operands[i] && !(operands[i] = weak_operand(c, op, values[i], dtype))) return false;
    return true;
}

static void hint_at_habit(Ctx *c, Op op) {
    if (op == OP_bitwise_xor) error_hint(c, "^ is exclusive or; a power is written **");
    if (op == OP_negative) error_hint(c, "use ~ to invert bools");
    if (op == OP_subtract) error_hint(c, "use ^ for the difference of bools");
}

static Value apply(Ctx *c, Op op, const Value *values) {
    Tensor *operands[MAX_ARITY] = {0}, *result = NULL;
    DType dtype;
    if (make_operands(c, op, values, operands, &dtype)) {
        result = tensor_map(c, op, operands);
        if (result && dtype_standard(dtype) != dtype)
            tensor_replace(&result, tensor_cast(c, result, dtype));
        if (c->error.kind == ERR_TYPE) hint_at_habit(c, op);
    }
    for (int i = 0; i < MAX_ARITY; i++) tensor_release(operands[i]);
    return value_array(c, result);
}

Value array_operator(Ctx *c, Op op, const Value *operands) {
    Value element;
    if (ops[op].arity == 2 && element_operate(c, op, operands[0], operands[1], &element))
        return element;
    return apply(c, op, operands);
}

Value array_matmul(Ctx *c, Value a, Value b) {
    Tensor *left = value_to_tensor(c, a), *right = value_to_tensor(c, b);
    Tensor *product = tensor_matmul(c, left, right);
    tensor_release(right);
    return finish(c, left, product);
}

Value array_keep_type(Ctx *c, const Tensor *target, Value result, const char *symbol) {
    Tensor *t = value_to_tensor(c, result);
    if (!t) return FAILURE;
    Shape shape = tensor_shape(t), wanted = tensor_shape(target);
    bool same_shape = shape_equal(&shape, &wanted);
    if (same_shape && t->dtype == target->dtype) return (Value){.kind = V_ARRAY, .array = t};
    if (same_shape && dtype_kind(t->dtype) <= dtype_kind(target->dtype))
        return finish(c, t, tensor_cast(c, t, target->dtype));
    fail(c, same_shape ? ERR_TYPE : ERR_SHAPE, "cannot update %s in place: the result is %s",
         tensor_type(target).text, tensor_type(t).text);
    error_hint(c, "write a = a %s b to let the type change", symbol);
    return finish(c, t, NULL);
}

static Value elementwise(Ctx *c, const Call *call) {
    Op op = (Op)call->builtin->data;
    for (int i = 0; i < ops[op].arity; i++)
        if (!value_is_weak(call->args[i])) return apply(c, op, call->args);
    return weak_apply(c, op, call->args);
}

#define PARAMETERS_1 "x"
#define PARAMETERS_2 "a, b"
#define PARAMETERS_3 "a, b, c"
#define QUOTE(name) #name
#define ROW(name, op, arity, help) \
    { name, PARAMETERS_##arity, elementwise, PURE | MAPS, op, help }
#define HELP(meaning, example, result) "Elementwise: " meaning ".\n  > " example "\n  " result
#define INTERNAL(meaning) meaning
#define ALIAS(alias, name, arity, arguments, result) \
    ROW(#alias, OP_##name, arity,                    \
        "Another name for " #name ".\n  > " #alias "(" arguments ")\n  " result)

/* These rows get private names: the library adds to them, or only the engine has a use for them. */
#define byteswap _byteswap
#define divide _divide
#define philox _philox
#define scale _scale
#define where _where

const Builtin elementwise_builtins[] = {
#define OP(name, arity, rule, cost, on_bool, on_int, on_float, on_complex, slopes, help) \
    ROW(QUOTE(name), OP_##name, arity, help),
#include "tensor/ops.def"
    ALIAS(absolute, abs, 1, "[-2, 3]", "[2, 3]"),
    ALIAS(arccos, acos, 1, "[1]", "[0]"),
    ALIAS(arccosh, acosh, 1, "[1]", "[0]"),
    ALIAS(arcsin, asin, 1, "[1]", "[1.5708]"),
    ALIAS(arcsinh, asinh, 1, "[0.75]", "[0.693147]"),
    ALIAS(arctan, atan, 1, "[1]", "[0.785398]"),
    ALIAS(arctan2, atan2, 2, "[0], [-1]", "[3.14159]"),
    ALIAS(arctanh, atanh, 1, "[1]", "[inf]"),
    ALIAS(conjugate, conj, 1, "[1 + 2j]", "[1-2j]"),
    ALIAS(invert, bitwise_not, 1, "[true]", "[false]"),
    ALIAS(power, pow, 2, "2, 10", "1024"),
    ALIAS(remainder, mod, 2, "-7, 3", "2"),
    ALIAS(true_divide, divide, 2, "[7], 2", "[3.5]"),
    {0},
};
