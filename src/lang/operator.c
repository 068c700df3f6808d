#include "lang/operator.h"

#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "lang/access.h"
#include "lang/arrays.h"
#include "lang/machine.h"
#include "lang/mapping.h"
#include "lang/sparse.h"
#include "lang/weak.h"
#include "tensor/trace.h"

static const struct {
    char symbol[7];
    Op op;
} operators[] = {
#define OPERATOR(name, symbol, op) {symbol, op},
#include "syntax/operators.def"
};

static bool is_ordering(Operator op) { return op >= OPR_LESS && op <= OPR_GREATER_EQUAL; }

static bool is_inexact(Value v) {
    if (v.kind == V_ARRAY) return dtype_is_inexact(v.array->dtype);
    return value_is_weak(v) && weak_kind(v) >= KIND_FLOAT;
}

static Value refuse_operands(Ctx *c, Operator op, Value a, Value b) {
    fail(c, ERR_TYPE, "cannot apply %s to %s and %s", operators[op].symbol, value_type(a).text,
         value_type(b).text);
    if (a.kind == V_STRING || b.kind == V_STRING)
        error_hint(c, "str(v) and f\"{v}\" make text of a value; float(s) reads a number");
    else if (b.kind == V_FUNCTION && op == OPR_BIT_OR)
        error_hint(c, "| is bitwise or; to pass a value on, write x.f() or f(x)");
    else if (a.kind == V_TUPLE || b.kind == V_TUPLE)
        error_hint(c, "a tuple does no arithmetic: write [1, 2], or stack it with array(t)");
    return FAILURE;
}

/* Numbers */

static Value on_numbers(Ctx *c, Operator op, Value a, Value b) {
    if (op == OPR_MATMUL) return array_matmul(c, a, b);
    bool is_weak = value_is_weak(a) && value_is_weak(b);
    bool is_bitwise = op >= OPR_BIT_AND && op <= OPR_SHIFT_RIGHT;
    if ((op == OPR_BIT_XOR || (is_bitwise && is_weak)) && (is_inexact(a) || is_inexact(b))) {
        refuse_operands(c, op, a, b);
        if (op == OPR_BIT_XOR) error_hint(c, "^ is exclusive or; a power is written **");
        return FAILURE;
    }
    return (is_weak ? weak_apply : array_operator)(c, operators[op].op, (Value[]){a, b});
}

/* Whether all, or any, of the elements of a == b are true. */
static bool fold_equal(Ctx *c, Fold fold, Value a, Value b, bool *result) {
    Value v = on_numbers(c, OPR_EQUAL, a, b);
    if (v.kind == V_ARRAY && !v.array->size)
        value_replace(&v, value_bool(fold == FOLD_MIN));
    else if (v.kind == V_ARRAY)
        value_replace(
            &v, value_array(c, tensor_reduce(c, fold, v.array, all_axes(v.array->rank), false)));
    bool ok = value_ok(v) && value_to_bool(c, v, result);
    value_release(v);
    return ok;
}

/* Wholes */

static int compare_strings(const String *a, const String *b) {
    int order = memcmp(a->bytes, b->bytes, a->length < b->length ? a->length : b->length);
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

static bool names_dtype(Value v, DType dtype) {
    DType named;
    if (v.kind == V_STRING)
        return dtype_find(v.string->bytes, v.string->length, &named) && named == dtype;
    const char *name = builtin_name(v);
    if (name)
        return !strcmp(name, dtype == DT_I64                      ? "int"
                             : dtype == dtype_default(KIND_FLOAT) ? "float"
                                                                  : "");
    return v.kind == V_DTYPE && v.dtype == dtype;
}

static bool records_equal(Ctx *c, const Record *a, const Record *b, bool *equal) {
    *equal = a->count == b->count;
    for (size_t i = 0; *equal && i < a->count; i++) {
        ptrdiff_t found = record_find(b, a->fields[i].name);
        *equal = found >= 0;
        if (!*equal) break;
        Value x = record_at(c, a, i), y = record_at(c, b, (size_t)found);
        if (failed(c) || !wholly_equal(c, x, y, equal)) return false;
    }
    return true;
}

/* Finds the first position at which they differ, or else the shorter's length. */
static bool first_difference(Ctx *c, const Tuple *a, const Tuple *b, size_t *at) {
    bool equal = true;
    for (*at = 0; *at < a->count && *at < b->count; ++*at) {
        if (!keep_going(c) || !wholly_equal(c, a->items[*at], b->items[*at], &equal)) return false;
        if (!equal) break;
    }
    return true;
}

static bool numbers_equal(Ctx *c, Value a, Value b, bool *equal) {
    Shape first = numeric_shape(a), second = numeric_shape(b);
    return !shape_equal(&first, &second) || fold_equal(c, FOLD_MIN, a, b, equal);
}

/* A signature has a function's code, which does not tell one closure or wrapper from another. */
static bool same_function(const Function *a, const Function *b) {
    if (a->code == b->code && (!a->is_builtin || a->wrapper || b->wrapper)) trace_disturb_capture();
    return a->identity == b->identity;
}

bool wholly_equal(Ctx *c, Value a, Value b, bool *equal) {
    *equal = false;
    if (value_is_numeric(a) && value_is_numeric(b)) return numbers_equal(c, a, b, equal);
    if (a.kind == V_DTYPE || b.kind == V_DTYPE) {
        *equal = a.kind == V_DTYPE ? names_dtype(b, a.dtype) : names_dtype(a, b.dtype);
        return true;
    }
    if (a.kind != b.kind) return true;
    size_t at;
    switch (a.kind) {
    case V_RECORD: return keep_going(c) && records_equal(c, a.record, b.record, equal);
    case V_TUPLE:
        if (a.tuple->count != b.tuple->count) return true;
        if (!first_difference(c, a.tuple, b.tuple, &at)) return false;
        *equal = at == a.tuple->count;
        return true;
    case V_SPARSE: return refuse_sparse(c, "compare", a);
    case V_STRING: *equal = !compare_strings(a.string, b.string); return true;
    case V_FUNCTION: *equal = same_function(a.function, b.function); return true;
    default: *equal = !value_is_counted(a) || a.object == b.object; return true;
    }
}

static Value order_tuples(Interp *interp, Operator op, const Tuple *a, const Tuple *b) {
    size_t at;
    if (!first_difference(interp->c, a, b, &at)) return FAILURE;
    if (at < a->count && at < b->count) return operate(interp, op, a->items[at], b->items[at]);
    return operate(interp, op, value_int((int64_t)a->count), value_int((int64_t)b->count));
}

static Value join_tuples(Ctx *c, Tuple *a, const Tuple *b) {
    if (b->count == 1) return tuple_append(c, a, b->items[0]);
    Value t = tuple_of(c, a->items, a->count);
    for (size_t i = 0; value_ok(t) && i < b->count; i++)
        if (!tuple_push(c, t.tuple, value_retain(b->items[i]))) value_replace(&t, FAILURE);
    return t;
}

static Value repeat_string(Ctx *c, const String *s, int64_t times) {
    size_t count = times > 0 && s->length ? (size_t)times : 0;
    char *bytes = mem_zeroed(c, count, s->length);
    if (!bytes) return FAILURE;
    for (size_t i = 0; i < count; i++) memcpy(bytes + i * s->length, s->bytes, s->length);
    Value v = value_string(c, bytes, count * s->length);
    mem_free(bytes);
    return v;
}

static bool contains(Ctx *c, Value whole, Value part, bool *found) {
    *found = false;
    if (whole.kind == V_TUPLE) {
        for (size_t i = 0; !*found && i < whole.tuple->count; i++)
            if (!wholly_equal(c, whole.tuple->items[i], part, found)) return false;
    } else if (whole.kind == V_RECORD) {
        if (!require_field_name(c, part)) return false;
        *found = record_find(whole.record, part.string) >= 0;
    } else if (whole.kind == V_STRING && part.kind == V_STRING) {
        const String *s = whole.string, *piece = part.string;
        *found = !piece->length || memmem(s->bytes, s->length, piece->bytes, piece->length);
    } else if (whole.kind == V_RANGE && part.kind == V_INT) {
        Int128 distance = (Int128)part.integer - whole.range->start, step = whole.range->step;
        *found = !(distance % step) && distance / step >= 0 && distance / step < whole.range->count;
    } else if ((whole.kind == V_ARRAY || whole.kind == V_RANGE) && value_is_numeric(part)) {
        return fold_equal(c, FOLD_MAX, whole, part, found);
    } else if (whole.kind == V_SPARSE) {
        return refuse_sparse(c, "search", whole);
    } else {
        return value_ok(refuse_operands(c, OPR_IN, part, whole));
    }
    return true;
}

static Value on_wholes(Interp *interp, Operator op, Value a, Value b) {
    Ctx *c = interp->c;
    bool equal;
    if (op == OPR_EQUAL || op == OPR_NOT_EQUAL)
        return wholly_equal(c, a, b, &equal) ? value_bool(equal == (op == OPR_EQUAL)) : FAILURE;
    if (a.kind == V_STRING && b.kind == V_STRING) {
        if (op == OPR_ADD) return string_join(c, a.string, b.string);
        if (is_ordering(op))
            return on_numbers(c, op, value_int(compare_strings(a.string, b.string)), value_int(0));
    }
    if (a.kind == V_TUPLE && b.kind == V_TUPLE) {
        if (op == OPR_ADD) return join_tuples(c, a.tuple, b.tuple);
        if (is_ordering(op)) return order_tuples(interp, op, a.tuple, b.tuple);
    }
    if (op == OPR_MULTIPLY && a.kind == V_STRING && b.kind == V_INT)
        return repeat_string(c, a.string, b.integer);
    if (op == OPR_MULTIPLY && a.kind == V_INT && b.kind == V_STRING)
        return repeat_string(c, b.string, a.integer);
    return refuse_operands(c, op, a, b);
}

/* Logic */

/* A bool, or an array of them. */
static Value truth_of(Ctx *c, Value v) {
    bool truth;
    if (v.kind == V_ARRAY) return array_cast(c, v, DT_BOOL);
    return value_to_bool(c, v, &truth) ? value_bool(truth) : FAILURE;
}

static Value on_truths(Ctx *c, Operator op, Value a, Value b) {
    Value x = truth_of(c, a), y = value_ok(x) ? truth_of(c, b) : FAILURE;
    Value result = value_ok(y) ? on_numbers(c, op, x, y) : FAILURE;
    value_release(x);
    value_release(y);
    return result;
}

/* Records */

static Value unary_leaf(Interp *interp, const void *op, const Value *operands) {
    return operate_unary(interp, *(const Operator *)op, operands[0]);
}

static Value binary_leaf(Interp *interp, const void *op, const Value *operands) {
    return operate(interp, *(const Operator *)op, operands[0], operands[1]);
}

static Value augment_leaf(Interp *interp, const void *op, const Value *operands) {
    return operate_keeping_type(interp, *(const Operator *)op, operands[0], operands[1]);
}

Value operate(Interp *interp, Operator op, Value a, Value b) {
    Ctx *c = interp->c;
    bool found;
    if (op <= OPR_MULTIPLY && weak_is_integer(a) && weak_is_integer(b)) /* sums past 64 bits */
        return weak_on_integers(c, operators[op].op, weak_integer(a), weak_integer(b));
    if (op == OPR_IS || op == OPR_IS_NOT) return value_bool(value_is_none(a) == (op == OPR_IS));
    if (op == OPR_IN || op == OPR_NOT_IN)
        return contains(c, b, a, &found) ? value_bool(found == (op == OPR_IN)) : FAILURE;
    if ((a.kind == V_RECORD && !value_is_none(b)) || (b.kind == V_RECORD && !value_is_none(a)))
        return map_records(&(Mapping){interp, operators[op].symbol, 2, binary_leaf, &op},
                           (Value[]){a, b}, MAP_OPERANDS);
    if (op == OPR_AND || op == OPR_OR) return on_truths(c, op, a, b);
    if ((a.kind == V_SPARSE && !value_is_none(b)) || (b.kind == V_SPARSE && !value_is_none(a)))
        return sparse_operate(interp, operators[op].symbol, a, b);
    if ((value_is_numeric(a) && value_is_numeric(b)) || (a.kind == V_ARRAY && b.kind == V_TUPLE) ||
        (a.kind == V_TUPLE && b.kind == V_ARRAY))
        return on_numbers(c, op, a, b);
    return on_wholes(interp, op, a, b);
}

Value operate_unary(Interp *interp, Operator op, Value a) {
    Ctx *c = interp->c;
    const char *symbol = operators[op].symbol;
    if (a.kind == V_RECORD)
        return map_records(&(Mapping){interp, symbol, 1, unary_leaf, &op}, &a, MAP_OPERANDS);
    if (op == OPR_NOT) {
        Value truth = truth_of(c, a);
        if (value_ok(truth)) value_replace(&truth, operate_unary(interp, OPR_INVERT, truth));
        return truth;
    }
    if (a.kind == V_SPARSE) return sparse_operate(interp, symbol, NONE, a);
    if (!value_is_numeric(a) || (op == OPR_INVERT && is_inexact(a)))
        return fail_value(c, ERR_TYPE, "cannot apply %s to %s", symbol, value_type(a).text);
    return (value_is_weak(a) ? weak_apply : array_operator)(c, operators[op].op, &a);
}

Value operate_keeping_type(Interp *interp, Operator op, Value a, Value b) {
    const char *symbol = operators[op].symbol;
    if (a.kind == V_RECORD || b.kind == V_RECORD)
        return map_records(&(Mapping){interp, symbol, 2, augment_leaf, &op}, (Value[]){a, b},
                           MAP_OPERANDS);
    Value result = operate(interp, op, a, b);
    if (value_ok(result) && a.kind == V_ARRAY && a.array->rank)
        value_replace(&result, array_keep_type(interp->c, a.array, result, symbol));
    return result;
}
