/* Native code must give the bits of the loops: for each op and cast on awkward values, for regions
 * with many operands and results, and for the sums that it makes itself. */
#include <math.h>

#include "engine.h"

enum { SIDE = 24, MANY = 20 };

static const DType types[] = {DT_BOOL, DT_U8,  DT_I8,  DT_U16,  DT_I16, DT_U32, DT_I32,   DT_U64,
                              DT_I64,  DT_F16, DT_F32, DT_BF16, DT_F64, DT_C64, DT_F8E4M3};

static Scalar awkward(DType dtype, int i) {
    static const double floats[SIDE] = {
        0,       -0.0,  1,    -1,    0.5,   -0.5, 1.5,   2.5,  -2.5,     3,         0.1, 1e-40,
        -1e-310, 65520, 1e10, -3e38, 1e300, 257,  1.004, 7e-6, INFINITY, -INFINITY, NAN, 0x1p23};
    static const int64_t integers[SIDE] = {
        0,   1,     -1,          2,         3,         -7,         31,        32,
        33,  63,    64,          127,       -128,      255,        32767,     -32768,
        256, 65535, 1 << 24 | 1, INT32_MAX, INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN};
    return dtype_is_inexact(dtype) ? scalar_from_double(dtype, floats[i])
                                   : scalar_from_int(dtype, integers[i]);
}

/* Operands 0 and 1 make every pair. */
static Tensor *operand(Ctx *c, DType dtype, int which) {
    void *elements;
    Tensor *t = tensor_new(c, dtype, &(Shape){1, {SIDE * SIDE + 5}}, &elements);
    for (int i = 0; t && i < t->size; i++) {
        Scalar value = awkward(dtype, (which == 0 ? i : which == 1 ? i / SIDE : i / 7) % SIDE);
        memcpy((char *)elements + (size_t)i * dtype_size(dtype), &value, dtype_size(dtype));
    }
    return t;
}

typedef struct {
    DType dtype, other;
    Op op;
    int size;
} Case;

typedef Tensor *Build(Ctx *c, Case of);

static bool agrees(Ctx *c, Build *build, Case of) {
    Tensor *results[2];
    for (int natively = 0; natively < 2; natively++) {
        cpu_native_after = natively ? 1 : INT64_MAX;
        if ((results[natively] = build(c, of))) tensor_compute(c, results[natively]);
    }
    bool same = c->error.kind == ERR_TYPE || first_difference(c, results[0], results[1]) < 0;
    tensor_release(results[0]), tensor_release(results[1]);
    error_clear(c);
    return same;
}

static Tensor *one_op(Ctx *c, Case of) {
    Tensor *in[] = {operand(c, of.dtype, 0), operand(c, of.dtype, 1), operand(c, of.dtype, 2)};
    Tensor *result = tensor_map(c, of.op, in);
    for (int i = 0; i < MAX_ARITY; i++) tensor_release(in[i]);
    return result;
}

static Tensor *one_cast(Ctx *c, Case of) {
    Tensor *x = operand(c, of.dtype, 0);
    tensor_replace(&x, tensor_cast(c, x, of.other));
    return x;
}

/* A stored number is a constant to the kernel, which was not folded as the graph was built. */
static Tensor *cast_of_number(Ctx *c, Case of) {
    void *element;
    Tensor *x = tensor_new(c, of.dtype, &(Shape){0}, &element);
    Scalar value = scalar_from_int(of.dtype, 37);
    if (x) memcpy(element, &value, dtype_size(of.dtype));
    tensor_replace(&x, tensor_broadcast(c, x, &(Shape){1, {300}}));
    tensor_replace(&x, tensor_cast(c, x, of.other));
    return x;
}

/* A test of one type, joined with a stored one, chooses between values of another. */
static Tensor *logic(Ctx *c, Case of) {
    Tensor *test = one_op(c, (Case){of.dtype, .op = OP_less}), *stored = operand(c, DT_BOOL, 2);
    Tensor *x = operand(c, of.other, 0), *y = operand(c, of.other, 2);
    tensor_replace(&test, tensor_unary(c, OP_bitwise_not, test));
    tensor_replace(&test, tensor_binary(c, of.op, test, stored));
    tensor_replace(&x, tensor_map(c, OP_where, (Tensor *[]){test, x, y}));
    tensor_release(test), tensor_release(stored), tensor_release(y);
    return x;
}

/* More operands than there are registers, and values that a sine must have while the rest go on. */
static Tensor *crowd(Ctx *c, Case of) {
    Random random = {1};
    Shape shape = {2, {3, of.size}};
    Tensor *terms[MANY], *total = random_tensor(c, &random, of.dtype, &shape);
    for (int i = 0; i < MANY; i++) {
        terms[i] = random_tensor(c, &random, i % 4 ? of.dtype : of.other, &shape);
        tensor_replace(&terms[i], tensor_cast(c, terms[i], of.dtype));
        tensor_replace(&total, tensor_binary(c, i % 2 ? OP_add : OP_multiply, total, terms[i]));
        if (i % 3 == 0) tensor_replace(&terms[i], tensor_retain(total));
    }
    for (int i = 0; i < MANY; i++) {
        if (i % 9 == 0) tensor_replace(&terms[i], tensor_unary(c, OP_sin, terms[i]));
        tensor_replace(&total, tensor_binary(c, OP_subtract, terms[i], total));
        tensor_release(terms[i]);
    }
    return total;
}

/* Terms of such different sizes that any other order would round differently. */
static Tensor *long_sums(Ctx *c, Case of) {
    Random random = {2};
    Shape shape = {2, {2, of.size}};
    Tensor *x = random_tensor(c, &random, of.dtype, &shape), *large = tensor_retain(x);
    for (int i = 0; i < 5; i++) tensor_replace(&large, tensor_unary(c, OP_square, large));
    tensor_replace(&x, tensor_binary(c, OP_divide, x, large));
    tensor_replace(&x, tensor_reduce(c, FOLD_SUM, x, of.size % 2 ? 2 : 3, false));
    tensor_release(large);
    return x;
}

static void test_native(Ctx *c, const char *isa) {
    for (const DType *t = types; t < types + COUNT_OF(types); t++) {
        for (Op op = 0; op < OP_COUNT; op++)
            CHECK(agrees(c, one_op, (Case){*t, .op = op}), "%s: %s of %s", isa, ops[op].name,
                  dtype_name(*t));
        for (const DType *u = types; u < types + COUNT_OF(types); u++) {
            Case both = {*t, *u, OP_bitwise_and + (int)(u - types + (t - types)) % 3, 0};
            CHECK(agrees(c, one_cast, both) && agrees(c, cast_of_number, both) &&
                      agrees(c, logic, both),
                  "%s: %s with %s", isa, dtype_name(*t), dtype_name(*u));
        }
    }
    static const int sizes[] = {7, 96, 1001, 20000, 40001};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        Case of = {i % 2 ? DT_F64 : DT_F32, i % 3 ? DT_I16 : DT_BF16, .size = sizes[i / 2]};
        CHECK(of.size > 2000 || agrees(c, crowd, of), "%s: a crowd of %d", isa, of.size);
        CHECK(agrees(c, long_sums, of), "%s: sums of %d", isa, of.size);
    }
}

int main(void) {
    for_each_isa(test_native);
    return check_report();
}
