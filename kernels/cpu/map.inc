/* map.inc: for one type, a loop for each row of ops.def that has an expression for it. */
#if FAMILY == INTEGERS
#include "kernels/cpu/scalar_integer.inc"
#define COLUMN(on_bool, on_int, on_float, on_complex) on_int
#elif FAMILY == FLOATS
#include "kernels/cpu/scalar_float.inc"
#define COLUMN(on_bool, on_int, on_float, on_complex) on_float
#elif FAMILY == COMPLEXES
#include "kernels/cpu/scalar_complex.inc"
#define COLUMN(on_bool, on_int, on_float, on_complex) on_complex
#else
#define COLUMN(on_bool, on_int, on_float, on_complex) on_bool
#endif

#define OP(name, arity, rule, cost, b, i, f, c, ...) \
    IF_PRESENT(DEFINE_OP, COLUMN(b, i, f, c), name, arity, rule, cost)
#include "tensor/ops.def"

static void K(install)(Loops *table) {
#define OP(name, arity, rule, cost, b, i, f, c, ...) IF_PRESENT(ENTER_OP, COLUMN(b, i, f, c), name)
#include "tensor/ops.def"
}
#undef COLUMN
