/* weak.h: arithmetic on weak numbers, which never become graph nodes.
 * Integers are exact, and an error beyond 127 bits. As in Python, `2 ** -1` is 0.5 and bools count
 * as integers; as in NumPy, `1 / 0` is inf, `7 // 0` is 0 and `~true` is false. */
#pragma once

#include "lang/value.h"

static inline bool weak_is_integer(Value v) {
    return v.kind == V_INT || v.kind == V_WIDE || v.kind == V_BOOL;
}

/* These are of a weak number. Integers are KIND_SIGNED. */
static inline Kind weak_kind(Value v) {
    if (v.kind == V_INT || v.kind == V_WIDE) return KIND_SIGNED;
    return v.kind == V_FLOAT ? KIND_FLOAT : v.kind == V_BOOL ? KIND_BOOL : KIND_COMPLEX;
}

/* The type that holds a weak number exactly, whatever the device's defaults. */
static inline DType weak_own_dtype(Kind kind) {
    return kind == KIND_FLOAT ? DT_F64 : kind == KIND_COMPLEX ? DT_C128 : dtype_default(kind);
}

/* Only if weak_is_integer. */
static inline Int128 weak_integer(Value v) { return v.kind == V_WIDE ? v.wide->value : v.integer; }

static inline double weak_real(Value v) {
    if (v.kind == V_FLOAT) return v.real;
    if (v.kind == V_COMPLEX) return v.pair->real;
    return v.kind == V_WIDE ? (double)v.wide->value : (double)v.integer;
}

static inline double weak_imag(Value v) { return v.kind == V_COMPLEX ? v.pair->imag : 0; }

bool weak_truth(Value v);

/* Any op of ops.def, on ops[op].arity weak operands. The result is weak. */
Value weak_apply(Ctx *c, Op op, const Value *operands);

/* The same, directly; none if the op does not give integers an exact result. */
Value weak_on_integers(Ctx *c, Op op, Int128 a, Int128 b);

/* One element as a weak number. */
Value weak_from_scalar(Ctx *c, DType dtype, Scalar s);

/* `v` itself if it is weak, or the element of an array that has just one, which is computed.
 * Anything else is an error: "<what> must be a number, not str". */
Value weak_from_value(Ctx *c, Value v, const char *what);

/* The same, as C numbers. An integer is a weak one or a bool, or an array of rank 0 holding one. */
bool value_to_int(Ctx *c, Value v, const char *what, int64_t *result);
bool value_to_double(Ctx *c, Value v, const char *what, double *result);

/* As `if` tests it: a number or an array of one element, none, or whether a string, tuple or
 * range has anything in it. A record is refused: it may be the result of a mapped comparison. */
bool value_to_bool(Ctx *c, Value v, bool *result);

typedef struct {
    char text[48];
} IntegerText;
IntegerText integer_text(Int128 i);
