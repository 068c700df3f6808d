/* map.c: the elementwise loops, expanded from ops.def. */
#include "kernels/cpu/scalar.h"

/* IF_PRESENT(X, column, ...) is X(expression, ...) for IS(expression), and nothing for NO. */
#define IS(value) (PRESENT, (value))
#define NO (ABSENT, ())
#define OPEN(presence, value) presence, value
#define IF_PRESENT(X, column, ...) CHOOSE_EXPANDED(X, OPEN column, __VA_ARGS__)
#define CHOOSE_EXPANDED(...) CHOOSE(__VA_ARGS__)
#define CHOOSE(X, presence, ...) CHOOSE_##presence(X, __VA_ARGS__)
#define CHOOSE_PRESENT(X, ...) X(__VA_ARGS__)
#define CHOOSE_ABSENT(X, ...)

/* The result and the first operand, under each rule of op.h. */
#define TYPES_SAME T, T
#define TYPES_STRICT T, T
#define TYPES_INEXACT T, T
#define TYPES_RATIO T, T
#define TYPES_WORDS T, T
#define TYPES_TEST TypeBOOL, T
#define TYPES_COUNT TypeU8, T
#define TYPES_REAL R, T
#define TYPES_PAIR COMPLEX_OF(DT), T
#define TYPES_SELECT T, TypeBOOL
#define COMPLEX_OF(dt) PASTE(Complex, dt)
typedef TypeC64 ComplexF32;
typedef TypeC128 ComplexF64;

enum { SLOW = 20 }; /* ops of this cost are calls, which do not vectorise */

#define EXPAND_LOOP(...) DEFINE_LOOP(__VA_ARGS__)
#define DEFINE_OP(value, name, arity, rule, cost) \
    EXPAND_LOOP(K(loop_##name), TYPES_##rule, T, arity, (cost) >= SLOW, value)
#define ENTER_OP(value, name) table->map[OP_##name][PASTE(DT_, DT)] = K(loop_##name);

#define TEMPLATE "kernels/cpu/map.inc"
#include "kernels/cpu/each_type.inc"

#define FAMILY 0
#define DT BOOL
#define R T
#include "kernels/cpu/map.inc"

INSTALL(map) {
#define INSTALL_TYPE(dt) install_##dt(table);
    INSTALL_TYPE(BOOL)
    EACH_NUMBER(INSTALL_TYPE)
    for (DType t = 0; t < DTYPE_COUNT; t++) /* a choice only moves bits */
        if (t == DT_C64 || dtypes[t].compute != t)
            table->map[OP_where][t] = table->map[OP_where][dtype_of_bits(dtype_size(t))];
}
