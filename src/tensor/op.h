/* op.h: the elementwise primitives of ops.def, the reductions, and their dtype rules. */
#pragma once

#include "tensor/dtype.h"

enum { MAX_ARITY = 3 };

typedef enum {
#define OP(name, ...) OP_##name,
#include "tensor/ops.def"
    OP_COUNT
} Op;

typedef enum {
    RULE_SAME,    /* gives the promoted type; bool without a loop counts as i8 */
    RULE_STRICT,  /* the same, but bool is refused */
    RULE_INEXACT, /* integers become the smallest float that holds them */
    RULE_RATIO,   /* integers become f64 */
    RULE_TEST,    /* gives bool */
    RULE_REAL,    /* complex gives its real type */
    RULE_PAIR,    /* f32 or f64 gives its complex type */
    RULE_COUNT,   /* gives u8 */
    RULE_WORDS,   /* works on u64 */
    RULE_SELECT,  /* the first operand becomes bool and takes no part in promotion */
} Rule;

typedef struct {
    const char *name, *slopes[MAX_ARITY];
    int arity;
    Rule rule;
    int cost;
    bool has_loop[KIND_COMPLEX + 1];
} OpInfo;

extern const OpInfo ops[OP_COUNT];

/* What operands whose promoted type is `promoted` are converted to, and what the op then gives.
 * False, with no error set, if the op refuses them. */
bool op_types(Op op, DType promoted, DType *operand, DType *result);

typedef enum { FOLD_SUM, FOLD_PROD, FOLD_MIN, FOLD_MAX, FOLD_ARGMIN, FOLD_ARGMAX, FOLD_COUNT } Fold;

extern const char *const fold_names[FOLD_COUNT];

/* The type of a reduction or scan: sums and products widen bool and integers to 64 bits. */
DType fold_type(Fold fold, DType operand);
