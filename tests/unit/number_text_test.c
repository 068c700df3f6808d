/* Round-trip digits, against the C library: they must read back, and no fewer may. */
#include "tensor/number_text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

static void check_text(DType dtype, Scalar s, Digits digits, const char *wanted) {
    char text[NUMBER_TEXT_MAX];
    size_t length = number_text(text, dtype, &s, digits);
    CHECK(!strcmp(text, wanted) && length == strlen(wanted), "got %s, not %s", text, wanted);
}

static bool reads_back(DType dtype, const char *text, double value) {
    double read = dtype == DT_F32 ? strtof(text, NULL) : strtod(text, NULL);
    return scalar_to_double(dtype, scalar_from_double(dtype, read)) == value;
}

static int significant_digits(const char *text) {
    int count = 0, zeros = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        zeros += *text == '0';
        if (*text > '0') count += zeros + 1, zeros = 0;
    }
    return count;
}

static void check_shortest(DType dtype, Scalar s) {
    double value = scalar_to_double(dtype, s);
    if (!isfinite(value) || value == 0) return;
    char text[NUMBER_TEXT_MAX], rival[400];
    number_text(text, dtype, &s, DIGITS_EXACT);
    CHECK(reads_back(dtype, text, value), "%s is not %a", text, value);

    int digits = significant_digits(text);
    snprintf(rival, sizeof rival, "%.*g", digits - 1, value);
    CHECK(digits == 1 || !reads_back(dtype, rival, value), "%s is shorter than %s", rival, text);
    snprintf(rival, sizeof rival, "%.*g", digits, value);
    CHECK(!reads_back(dtype, rival, value) || strtod(rival, NULL) == strtod(text, NULL),
          "%s is nearer than %s", rival, text);
}

static void check_forms(void) {
    static const struct {
        double value;
        const char *exact, *six;
    } floats[] = {
        {0, "0.0", "0"},
        {-0.0, "-0.0", "-0"},
        {2, "2.0", "2"},
        {0.1, "0.1", "0.1"},
        {-1234.5678, "-1234.5678", "-1234.57"},
        {1e-4, "0.0001", "0.0001"},
        {1.5e-5, "1.5e-05", "1.5e-05"},
        {1e15, "1000000000000000.0", "1e+15"},
        {1e16, "1e+16", "1e+16"},
        {1e23, "1e+23", "1e+23"},
        {DBL_MAX, "1.7976931348623157e+308", "1.79769e+308"},
        {DBL_TRUE_MIN, "5e-324", "4.94066e-324"},
        {-INFINITY, "-inf", "-inf"},
        {-NAN, "nan", "nan"},
    };
    for (size_t i = 0; i < COUNT_OF(floats); i++) {
        check_text(DT_F64, (Scalar){.f64 = floats[i].value}, DIGITS_EXACT, floats[i].exact);
        check_text(DT_F64, (Scalar){.f64 = floats[i].value}, DIGITS_SIX, floats[i].six);
    }
    check_text(DT_BOOL, (Scalar){.u8 = 1}, DIGITS_EXACT, "true");
    check_text(DT_I8, (Scalar){.i8 = -128}, DIGITS_EXACT, "-128");
    check_text(DT_I64, (Scalar){.i64 = INT64_MIN}, DIGITS_SIX, "-9223372036854775808");
    check_text(DT_U64, (Scalar){.u64 = UINT64_MAX}, DIGITS_SIX, "18446744073709551615");
    check_text(DT_F16, scalar_from_double(DT_F16, 0.1), DIGITS_EXACT, "0.1");
    check_text(DT_C64, (Scalar){.c64 = {0.1F, -2}}, DIGITS_EXACT, "0.1-2.0j");
    check_text(DT_C128, (Scalar){.c128 = {1, -NAN}}, DIGITS_SIX, "1+nanj");
    check_text(DT_C128, (Scalar){.c128 = {-DBL_MIN, -DBL_MIN}}, DIGITS_EXACT,
               "-2.2250738585072014e-308-2.2250738585072014e-308j");
}

int main(void) {
    check_forms();
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++)
        check_shortest(DT_F16, (Scalar){.u16 = (uint16_t)bits});
    for (uint64_t near = 0; near < 3; near++) { /* the intervals are lopsided at powers of two */
        for (uint64_t exponent = 0; exponent < 2048; exponent++)
            check_shortest(DT_F64, (Scalar){.u64 = (exponent << 52) + near - 1});
        for (uint64_t exponent = 0; exponent < 256; exponent++)
            check_shortest(DT_F32, (Scalar){.u32 = (uint32_t)((exponent << 23) + near - 1)});
    }
    uint64_t bits = 1;
    for (int i = 0; i < 50000; i++) {
        bits = bits * 6364136223846793005U + 1442695040888963407U;
        check_shortest(DT_F64, (Scalar){.u64 = bits});
        check_shortest(DT_F32, (Scalar){.u32 = (uint32_t)(bits >> 32)});
        check_shortest(DT_F64, (Scalar){.f64 = (double)(bits >> 40) / 1000});
    }
    return check_report();
}
