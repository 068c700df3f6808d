/* Every elementary function is within 4 ULP of libm's long double one, on each instruction set,
 * and gives an element the same bits wherever it stands. A number on the command line says how
 * many arguments to try. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "engine.h"

enum { MOST_ULP = 4 };
static int trials = 24000 / THINNING;

static long double rsqrt_reference(long double x) { return 1 / sqrtl(x); }

/* By bisection: slow, but nothing like the product's method. */
static long double erfinv_reference(long double y) {
    long double size = fabsl(y), low = size * 0.88L, high = size < 0.5L ? size : 7;
    if (!(size < 1)) return size == 1 ? y * INFINITY : NAN;
    for (int i = 0; i < 70; i++) {
        long double middle = (low + high) / 2;
        *((size < 0.5L ? erfl(middle) < size : erfcl(middle) > 1 - size) ? &low : &high) = middle;
    }
    return copysignl(low, y);
}

static const struct {
    long double (*unary)(long double);
    long double (*binary)(long double, long double);
} references[OP_COUNT] = {
    [OP_rint] = {.unary = rintl},
    [OP_sqrt] = {.unary = sqrtl},
    [OP_rsqrt] = {.unary = rsqrt_reference},
    [OP_cbrt] = {.unary = cbrtl},
    [OP_exp] = {.unary = expl},
    [OP_exp2] = {.unary = exp2l},
    [OP_expm1] = {.unary = expm1l},
    [OP_log] = {.unary = logl},
    [OP_log2] = {.unary = log2l},
    [OP_log10] = {.unary = log10l},
    [OP_log1p] = {.unary = log1pl},
    [OP_sin] = {.unary = sinl},
    [OP_cos] = {.unary = cosl},
    [OP_tan] = {.unary = tanl},
    [OP_asin] = {.unary = asinl},
    [OP_acos] = {.unary = acosl},
    [OP_atan] = {.unary = atanl},
    [OP_sinh] = {.unary = sinhl},
    [OP_cosh] = {.unary = coshl},
    [OP_tanh] = {.unary = tanhl},
    [OP_asinh] = {.unary = asinhl},
    [OP_acosh] = {.unary = acoshl},
    [OP_atanh] = {.unary = atanhl},
    [OP_erf] = {.unary = erfl},
    [OP_erfc] = {.unary = erfcl},
    [OP_erfinv] = {.unary = erfinv_reference},
    [OP_lgamma] = {.unary = lgammal},
    [OP_pow] = {.binary = powl},
    [OP_atan2] = {.binary = atan2l},
    [OP_hypot] = {.binary = hypotl},
    [OP_copysign] = {.binary = copysignl},
    [OP_fmod] = {.binary = fmodl},
};

static double random_argument(Random *r, DType dtype) {
    static const double special[] = {0,      1,     2,       3,       4,       0.5,    INFINITY,
                                     NAN,    M_PI,  M_PI_2,  88.72,   89.41,   103.5,  709.78,
                                     710.47, 744.5, FLT_MAX, FLT_MIN, DBL_MAX, DBL_MIN};
    double sign = random_below(r, 2) ? 1 : -1, u = random_unit(r);
    int top = (1 << dtypes[dtype].exponent_bits) / 2, digits = dtypes[dtype].mantissa_bits;
    switch (random_below(r, 8)) {
    case 0: return sign * RANDOM_OF(r, special);
    case 1: return sign * ldexp(1 + u, (int)random_below(r, 2 * top + digits) - top - digits);
    case 2: return sign * (1 + ldexp(u - 0.5, -(int)random_below(r, digits)));
    case 3: return sign * u * top * 0.75; /* up to where exp overflows, and past it */
    case 4: return sign * M_PI_2 * (double)random_below(r, 1 << random_below(r, 24));
    case 5: return sign * u;
    default: return sign * ldexp(1 + u, (int)random_below(r, 12) - 7);
    }
}

static Tensor *random_arguments(Ctx *c, Random *r, DType dtype, int count) {
    void *elements;
    Tensor *t = tensor_new(c, DT_F64, &(Shape){1, {count}}, &elements);
    for (int i = 0; i < count; i++) ((double *)elements)[i] = random_argument(r, dtype);
    tensor_replace(&t, tensor_cast(c, t, dtype));
    tensor_compute(c, t);
    return t;
}

static double ulp_error(DType dtype, double got, long double want) {
    double rounded = scalar_to_double(dtype, scalar_from_double(dtype, (double)want));
    if (isnan(rounded) || isnan(got)) return isnan(rounded) && isnan(got) ? 0 : INFINITY;
    if (got == rounded) return want == 0 && signbit(got) != signbit(rounded) ? INFINITY : 0;
    int exponent = 0, top = (1 << dtypes[dtype].exponent_bits) / 2;
    if (isinf(got)) got = copysign(ldexp(1 - 0x1p-53, top), got);
    frexpl(want, &exponent);
    if (want == 0 || exponent < 3 - top) exponent = 3 - top;
    return (double)(fabsl(got - want) / ldexpl(1, exponent - dtypes[dtype].mantissa_bits));
}

static double number_at(Ctx *c, Tensor *t, int i) {
    return scalar_to_double(t->dtype, element_at(t, tensor_elements(c, t), i));
}

static void check_op(Ctx *c, const char *isa, Op op, DType dtype) {
    Random r = {op};
    int count = op == OP_erfinv ? trials / 20 : trials, worst_at = 0, moved = 0;
    Tensor *a = random_arguments(c, &r, dtype, count), *b = random_arguments(c, &r, dtype, count);
    Tensor *y = tensor_binary(c, op, a, b);
    double worst = 0;
    for (int i = 0; i < count; i++) {
        long double want = references[op].unary
                               ? references[op].unary(number_at(c, a, i))
                               : references[op].binary(number_at(c, a, i), number_at(c, b, i));
        double error = ulp_error(dtype, number_at(c, y, i), want);
        if (!(error <= worst)) worst = error, worst_at = i;
        if (i % 8) continue;
        Tensor *x = tensor_scalar(c, dtype, scalar_from_double(dtype, number_at(c, a, i)));
        Tensor *other = tensor_scalar(c, dtype, scalar_from_double(dtype, number_at(c, b, i)));
        Scalar alone = {{0}};
        tensor_replace(&x, tensor_binary(c, op, x, other));
        moved += !tensor_settle(c, x) || !tensor_item(c, x, &alone) ||
                 !same_scalar(dtype, alone, element_at(y, tensor_elements(c, y), i));
        tensor_release(x), tensor_release(other);
    }
    CHECK(worst <= (op == OP_fmod ? 0 : MOST_ULP),
          "%s, %s: %s(%.17g, %.17g) is %.17g, off by %.2f ULP", isa, dtype_name(dtype),
          ops[op].name, number_at(c, a, worst_at), number_at(c, b, worst_at),
          number_at(c, y, worst_at), worst);
    /* Under two negations it is part of a region, and so runs as native code where there is any. */
    Tensor *fused = tensor_binary(c, op, a, b);
    for (int i = 0; i < 2; i++) tensor_replace(&fused, tensor_unary(c, OP_negative, fused));
    CHECK(first_difference(c, fused, y) < 0, "%s, %s: %s differs when fused", isa,
          dtype_name(dtype), ops[op].name);
    tensor_release(fused);
    CHECK(moved == 0, "%s, %s: %d results of %s differ when computed alone", isa, dtype_name(dtype),
          moved, ops[op].name);
    tensor_release(a), tensor_release(b), tensor_release(y);
}

static void test_accuracy(Ctx *c, const char *isa) {
    static const DType types[] = {DT_F16, DT_F32, DT_F64};
    for (Op op = 0; op < OP_COUNT; op++) {
        bool known = references[op].unary || references[op].binary;
        CHECK(known || ops[op].rule != RULE_INEXACT, "%s has no reference here", ops[op].name);
        for (size_t i = 0; known && i < COUNT_OF(types); i++) check_op(c, isa, op, types[i]);
    }
}

int main(int argc, char **argv) {
    if (argc > 1) trials = (int)strtol(argv[1], NULL, 10);
    cpu_native_after = 1;
    for_each_isa(test_accuracy);
    return check_report();
}
