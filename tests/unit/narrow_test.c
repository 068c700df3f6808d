/* Casts to and from the narrow floats, on every code and every rounding tie, in each instruction
 * set's loops, in native code and for single elements. The reference shares nothing with those: it
 * lists a format's values from its definition, and expects the nearer of two neighbours. */
#include <float.h>
#include <math.h>

#include "engine.h"

typedef struct {
    DType dtype;
    int bits, fraction_bits, bias;
    int largest;     /* the code of the largest number */
    double overflow; /* what lies beyond it becomes */
    bool direct;     /* whether an f64 is rounded once; ml_dtypes takes it through f32 */
} Definition;

static const Definition definitions[] = {
    {DT_F16, 16, 10, 15, 0x7bff, INFINITY, true},
    {DT_BF16, 16, 7, 127, 0x7f7f, INFINITY, false},
    {DT_F8E5M2, 8, 2, 15, 0x7b, INFINITY, false},
    {DT_F8E4M3, 8, 3, 7, 0x7e, NAN, false},
    {DT_F4E2M1, 4, 1, 1, 7, 6, false},
};

/* Of a code with no sign, as if the numbers went on past the largest. */
static double magnitude_of(const Definition *d, int code) {
    int exponent = code >> d->fraction_bits, one = 1 << d->fraction_bits;
    return ldexp(code % one + (exponent ? one : 0),
                 (exponent ? exponent : 1) - d->bias - d->fraction_bits);
}

static double value_of(const Definition *d, int code) {
    int sign = 1 << (d->bits - 1), rest = code % sign;
    double size = rest <= d->largest       ? magnitude_of(d, rest)
                  : rest == d->largest + 1 ? d->overflow
                                           : NAN;
    return code & sign ? -size : size;
}

static bool same(double a, double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static int code_of(const Definition *d, Scalar s) { return d->bits > 8 ? s.u16 : s.u8; }

static void check_widening(Ctx *c, const Definition *d, const char *isa) {
    void *codes;
    size_t size = dtype_size(d->dtype);
    Tensor *t = tensor_new(c, d->dtype, &(Shape){1, {1 << d->bits}}, &codes);
    for (int code = 0; code < t->size; code++) memcpy((char *)codes + code * size, &code, size);
    Tensor *wide = tensor_cast(c, t, DT_F32);
    const float *got = tensor_elements(c, wide);
    int code = 0;
    while (code < t->size && same(got[code], value_of(d, code)) &&
           same(scalar_to_double(d->dtype, element_at(t, codes, code)), value_of(d, code)))
        code++;
    CHECK(code == t->size, "%s: code %#x of %s", isa, code, dtype_name(d->dtype));
    tensor_release(t), tensor_release(wide);
}

enum { MOST_CASES = 14 << 15 };

typedef struct {
    int64_t count;
    double given[MOST_CASES], wanted[MOST_CASES];
} Cases;

static void add_case(Cases *cases, double given, double wanted) {
    for (int sign = -1; sign <= 1; sign += 2) {
        cases->given[cases->count] = copysign(given, sign);
        cases->wanted[cases->count++] = sign * wanted;
    }
}

static void list_cases(Cases *cases, const Definition *d, DType from) {
    cases->count = 0;
    for (int code = 0; code <= d->largest; code++) {
        double below = magnitude_of(d, code), tie = (below + magnitude_of(d, code + 1)) / 2;
        double above = code == d->largest ? d->overflow : magnitude_of(d, code + 1);
        double even = code % 2 ? above : below;
        add_case(cases, below, below);
        add_case(cases, tie, even);
        add_case(cases, nextafterf((float)tie, 0), below);
        add_case(cases, nextafterf((float)tie, INFINITY), above);
        if (from == DT_F32) continue;
        add_case(cases, nextafter(tie, 0), d->direct ? below : even);
        add_case(cases, nextafter(tie, INFINITY), d->direct ? above : even);
    }
    for (int power = ilogb(magnitude_of(d, d->largest)) + 1; power < FLT_MAX_EXP; power++)
        add_case(cases, ldexp(1, power), d->overflow);
    add_case(cases, FLT_MAX, d->overflow);
    add_case(cases, DBL_MAX, d->overflow);
    add_case(cases, INFINITY, d->overflow);
    add_case(cases, FLT_TRUE_MIN, 0);
    add_case(cases, DBL_TRUE_MIN, 0);
    add_case(cases, NAN, d->dtype == DT_F4E2M1 ? -0.0 : NAN);
}

static void check_rounding(Ctx *c, const Definition *d, DType from, const char *isa) {
    static Cases cases;
    list_cases(&cases, d, from);
    void *elements;
    Tensor *given = tensor_new(c, from, &(Shape){1, {cases.count}}, &elements);
    for (int64_t i = 0; i < cases.count; i++) {
        Scalar value = scalar_from_double(from, cases.given[i]);
        memcpy((char *)elements + (size_t)i * dtype_size(from), &value, dtype_size(from));
    }
    Tensor *stored = tensor_cast(c, given, d->dtype), *fused = tensor_cast(c, given, d->dtype);
    tensor_replace(&fused, tensor_cast(c, fused, DT_F32));
    const float *round_trip = tensor_elements(c, fused);
    const void *codes = tensor_elements(c, stored);
    int64_t i = 0;
    for (; i < cases.count; i++) {
        Scalar single = scalar_cast(from, d->dtype, element_at(given, elements, i));
        if (!same(value_of(d, code_of(d, element_at(stored, codes, i))), cases.wanted[i]) ||
            !same(value_of(d, code_of(d, single)), cases.wanted[i]) ||
            !same(round_trip[i], cases.wanted[i]))
            break;
    }
    CHECK(i == cases.count, "%s: %s %a to %s", isa, dtype_name(from), cases.given[i],
          dtype_name(d->dtype));
    tensor_release(given), tensor_release(stored), tensor_release(fused);
}

/* `eval` packs an array, and views that were taken earlier must not keep a larger copy. */
static void check_kept_size(Ctx *c, DType dtype) {
    enum { COUNT = 1000001 };
    size_t before = buffer_live_bytes();
    Tensor *t = random_tensor(c, &(Random){1}, dtype, &(Shape){1, {COUNT}});
    Tensor *odd = tensor_slice(c, t, 0, 1, COUNT / 2, 2), *wanted = tensor_cast(c, odd, DT_F32);
    CHECK(tensor_compute(c, wanted) && tensor_keep(c, t), "%s", c->error.message);
    tensor_replace(&odd, tensor_cast(c, odd, DT_F32));
    CHECK(first_difference(c, odd, wanted) < 0, "packing changed %s", dtype_name(dtype));
    tensor_release(odd), tensor_release(wanted);
    size_t taken = buffer_live_bytes() - before, needed = dtype_bytes(dtype, COUNT);
    CHECK(taken >= needed && taken < needed * 3 / 2, "%s takes %zu bytes", dtype_name(dtype),
          taken);
    tensor_release(t);
}

static void test_narrow(Ctx *c, const char *isa) {
    cpu_native_after = 1;
    for (size_t i = 0; i < COUNT_OF(definitions); i++) {
        check_widening(c, &definitions[i], isa);
        check_rounding(c, &definitions[i], DT_F32, isa);
        check_rounding(c, &definitions[i], DT_F64, isa);
    }
    check_kept_size(c, DT_I4);
    check_kept_size(c, DT_BIT);
}

int main(void) {
    for_each_isa(test_narrow);
    return check_report();
}
