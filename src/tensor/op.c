#include "tensor/op.h"

#define IS(expression) true
#define NO false
#define SLOPES(...) __VA_ARGS__
#define NO_SLOPE NULL
const OpInfo ops[OP_COUNT] = {
#define OP(name, arity, rule, cost, on_bool, on_int, on_float, on_complex, slopes, help) \
    {#name, {slopes}, arity, RULE_##rule, cost, {on_bool, on_int, on_int, on_float, on_complex}},
#include "tensor/ops.def"
};

const char *const fold_names[FOLD_COUNT] = {"sum", "prod", "min", "max", "argmin", "argmax"};

static DType operand_type(const OpInfo *info, DType t) {
    switch (info->rule) {
    case RULE_SAME: return dtype_kind(t) == KIND_BOOL && !info->has_loop[KIND_BOOL] ? DT_I8 : t;
    case RULE_INEXACT: return dtype_inexact(t);
    case RULE_RATIO: return dtype_is_inexact(t) ? t : dtype_default(KIND_FLOAT);
    case RULE_PAIR: return dtype_promote(t, DT_F32);
    case RULE_WORDS: return dtype_is_inexact(t) ? t : DT_U64;
    default: return t;
    }
}

static DType result_type(const OpInfo *info, DType operand) {
    switch (info->rule) {
    case RULE_TEST: return DT_BOOL;
    case RULE_REAL: return dtype_real(operand);
    case RULE_PAIR: return dtype_promote(operand, DT_C64);
    case RULE_COUNT: return DT_U8;
    default: return operand;
    }
}

bool op_types(Op op, DType promoted, DType *operand, DType *result) {
    *operand = operand_type(&ops[op], promoted);
    *result = result_type(&ops[op], *operand);
    return ops[op].has_loop[dtype_kind(*operand)];
}

DType fold_type(Fold fold, DType operand) {
    if (fold == FOLD_ARGMIN || fold == FOLD_ARGMAX) return DT_I64;
    if (fold == FOLD_MIN || fold == FOLD_MAX || dtype_is_inexact(operand)) return operand;
    return dtype_kind(operand) == KIND_UNSIGNED ? DT_U64 : DT_I64;
}
