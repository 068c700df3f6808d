#include "lang/format.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/printable.h"
#include "base/utf8.h"
#include "lang/display.h"
#include "lang/weak.h"
#include "plan/engine.h"
#include "tensor/number_text.h"

enum { MAX_WIDTH = 1000000, UNSET = -1 };

typedef struct {
    const char *text;
    const char *fill;
    size_t fill_length;
    char align, sign, grouping, type; /* 0 if not given */
    bool no_negative_zero, alternate, zero_padded;
    int width, precision;
} Spec;

/* Reading a specification */

static bool is_one_of(char ch, const char *set) { return ch && strchr(set, ch); }

static char take(const char **at, const char *set) {
    return is_one_of(**at, set) ? *(*at)++ : '\0';
}

static int take_number(const char **at) {
    int n = UNSET;
    for (; isdigit((unsigned char)**at); ++*at)
        if (n <= MAX_WIDTH) n = (n == UNSET ? 0 : n * 10) + (**at - '0');
    return n;
}

static bool parse_spec(Ctx *c, const String *s, Spec *spec) {
    const char *at = s->bytes;
    *spec = (Spec){.text = at, .precision = UNSET};
    size_t first = utf8_next(at, s->length, 0);
    if (is_one_of(at[first], "<>=^")) {
        spec->fill = at;
        spec->fill_length = first;
        at += first;
    }
    spec->align = take(&at, "<>=^");
    spec->sign = take(&at, "+- ");
    spec->no_negative_zero = take(&at, "z");
    spec->alternate = take(&at, "#");
    spec->zero_padded = take(&at, "0");
    spec->width = take_number(&at);
    spec->grouping = take(&at, ",_");
    bool has_point = take(&at, ".");
    if (has_point) spec->precision = take_number(&at);
    spec->type = take(&at, "bcdeEfFgGnosxX%");
    if (!spec->fill) {
        spec->fill = spec->zero_padded ? "0" : " ";
        spec->fill_length = 1;
    }
    if (at != s->bytes + s->length || (has_point && spec->precision == UNSET)) {
        refuse(c, ERR_VALUE, "'%s' is not a format", s->bytes);
        error_hint(c, "formats are Python's, such as .3f, 8d, >10, +.2e and .1%%");
        return false;
    }
    return (spec->width <= MAX_WIDTH && spec->precision <= MAX_WIDTH) ||
           refuse(c, ERR_LIMIT, "a format's width and precision are at most %d", MAX_WIDTH);
}

static bool refuse_spec(Ctx *c, const Spec *spec, const char *type) {
    return refuse(c, ERR_TYPE, "the format '%s' does not apply to %s", spec->text, type);
}

/* Laying out */

static bool add_fill(Ctx *c, Text *out, const Spec *spec, long count) {
    for (; count > 0; count--)
        if (!text_add(c, out, spec->fill, spec->fill_length)) return false;
    return true;
}

static bool add_padded(Ctx *c, Text *out, const Spec *spec, char align, const char *prefix,
                       const char *body, size_t length) {
    long gap = spec->width - (long)(strlen(prefix) + utf8_count(body, length));
    long before = align == '>' ? gap : align == '^' ? gap / 2 : 0, inside = align == '=' ? gap : 0;
    return add_fill(c, out, spec, before) && text_puts(c, out, prefix) &&
           add_fill(c, out, spec, inside) && text_add(c, out, body, length) &&
           add_fill(c, out, spec, gap - before - inside);
}

/* Adds `body` with its leading digits in groups, and with zeros before them up to `width`. */
static bool add_grouped(Ctx *c, Text *out, const Spec *spec, const char *body, long width) {
    bool decimal = !is_one_of(spec->type, "boxX");
    long size = decimal ? 3 : 4;
    long given = (long)strspn(body, decimal ? "0123456789" : "0123456789abcdefABCDEF"),
         count = given;
    while (given && count + (count - 1) / size + (long)strlen(body + given) < width) count++;
    for (long left = count; left > 0; left--) {
        if (!text_add(c, out, left > given ? "0" : &body[given - left], 1)) return false;
        if (left > 1 && (left - 1) % size == 0 && !text_add(c, out, &spec->grouping, 1))
            return false;
    }
    return text_puts(c, out, body + given);
}

static bool add_number(Ctx *c, Text *out, const Spec *spec, bool negative, const char *body) {
    char prefix[4] = "", *end = prefix;
    if (negative || is_one_of(spec->sign, "+ ")) *end++ = negative ? '-' : spec->sign;
    if (spec->alternate && is_one_of(spec->type, "boxX")) {
        *end++ = '0';
        *end = spec->type;
    }
    char align = spec->align ? spec->align : spec->zero_padded ? '=' : '>';
    if (!spec->grouping) return add_padded(c, out, spec, align, prefix, body, strlen(body));
    long zeros_up_to = align == '=' && *spec->fill == '0' ? spec->width - (long)strlen(prefix) : 0;
    Text grouped = {0};
    bool ok = add_grouped(c, &grouped, spec, body, zeros_up_to) &&
              add_padded(c, out, spec, align, prefix, grouped.bytes, grouped.length);
    text_free(&grouped);
    return ok;
}

/* Numbers */

static bool add_integer(Ctx *c, Text *out, const Spec *spec, Int128 i) {
    if (spec->precision != UNSET || spec->type == 's') return refuse_spec(c, spec, "an integer");
    char digits[130] = "", *at = digits + sizeof digits - 1;
    if (spec->type == 'c') {
        if (i < 1 || i > UINT32_MAX || !utf8_can_encode((uint32_t)i))
            return refuse(c, ERR_VALUE, "%s is not a character", integer_text(i).text);
        utf8_encode((uint32_t)i, digits);
        return add_number(c, out, spec, false, digits);
    }
    unsigned base = spec->type == 'b'             ? 2
                    : spec->type == 'o'           ? 8
                    : is_one_of(spec->type, "xX") ? 16
                                                  : 10;
    UInt128 rest = i < 0 ? -(UInt128)i : (UInt128)i;
    do *--at = (spec->type == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[rest % base];
    while (rest /= base);
    return add_number(c, out, spec, i < 0, at);
}

/* A precision without a type: as %g, but a number without an exponent keeps a decimal. */
static bool add_general(Ctx *c, Text *body, int precision, double x) {
    if (!text_printf(c, body, "%.*e", precision - 1, x)) return false;
    char *mark = strchr(body->bytes, 'e');
    if (!mark) return true;
    long exponent = strtol(mark + 1, NULL, 10);
    if (exponent >= -4 && exponent < precision - 1) {
        body->length = 0;
        return text_printf(c, body, "%.*g", precision, x) &&
               (strchr(body->bytes, '.') || text_puts(c, body, ".0"));
    }
    char *end = mark;
    while (precision > 1 && end[-1] == '0') end--;
    memmove(end - (end[-1] == '.'), mark, strlen(mark) + 1);
    return true;
}

/* The text of a magnitude. `dtype` settles how many digits identify it. */
static bool add_magnitude(Ctx *c, Text *body, const Spec *spec, DType dtype, double x) {
    int precision = spec->precision == UNSET ? 6 : spec->precision;
    bool point = spec->alternate;
    switch (tolower(spec->type)) {
    case 'e': return text_printf(c, body, point ? "%#.*e" : "%.*e", precision, x);
    case 'f': return text_printf(c, body, point ? "%#.*f" : "%.*f", precision, x);
    case '%': return text_printf(c, body, point ? "%#.*f%%" : "%.*f%%", precision, x * 100);
    case 'g':
    case 'n': return text_printf(c, body, point ? "%#.*g" : "%.*g", precision, x);
    default: break;
    }
    if (spec->precision != UNSET) return add_general(c, body, precision ? precision : 1, x);
    char digits[NUMBER_TEXT_MAX];
    Scalar element = scalar_from_double(dtype, x);
    return text_add(c, body, digits, number_text(digits, dtype, &element, DIGITS_EXACT));
}

static bool add_float(Ctx *c, Text *out, const Spec *spec, DType dtype, double x) {
    if (is_one_of(spec->type, "bcdosxX")) {
        refuse_spec(c, spec, "a float");
        error_hint(c, "write .0f, or convert it with int(v)");
        return false;
    }
    Text body = {0};
    bool ok = add_magnitude(c, &body, spec, dtype, fabs(x));
    for (size_t i = 0; ok && isupper(spec->type) && i < body.length; i++)
        body.bytes[i] = (char)toupper((unsigned char)body.bytes[i]);
    bool negative = signbit(x) && !isnan(x);
    if (ok && spec->no_negative_zero && strtod(body.bytes, NULL) == 0) negative = false;
    ok = ok && add_number(c, out, spec, negative, body.bytes);
    text_free(&body);
    return ok;
}

static bool add_complex(Ctx *c, Text *out, const Spec *spec, DType dtype, const Complex *z) {
    Spec real = *spec, imag;
    real.width = UNSET;
    imag = real;
    imag.sign = '+';
    Text body = {0};
    bool ok =
        add_float(c, &body, &real, dtype_real(dtype), z->real) &&
        add_float(c, &body, &imag, dtype_real(dtype), z->imag) && text_puts(c, &body, "j") &&
        add_padded(c, out, spec, spec->align ? spec->align : '>', "", body.bytes, body.length);
    text_free(&body);
    return ok;
}

/* `number` is weak, and stands for an element of type `dtype`. */
static bool add_element(Ctx *c, Text *out, const Spec *spec, DType dtype, Value number) {
    if (number.kind == V_COMPLEX) return add_complex(c, out, spec, dtype, number.pair);
    if (number.kind == V_BOOL && !spec->type && spec->precision == UNSET && !spec->zero_padded) {
        const char *word = number.integer ? "true" : "false";
        return add_padded(c, out, spec, spec->align ? spec->align : '>', "", word, strlen(word));
    }
    if (number.kind == V_FLOAT || is_one_of(spec->type, "eEfFgG%"))
        return add_float(c, out, spec, dtype, weak_real(number));
    return add_integer(c, out, spec, weak_integer(number));
}

/* Adds the part of `t` that starts at *elements and spans the axes from `axis` on. */
static bool add_elements(Ctx *c, Text *out, const Spec *spec, const Tensor *t, int axis,
                         const char **elements) {
    if (axis == t->rank) {
        Value number = weak_from_scalar(c, t->dtype, scalar_load(t->dtype, *elements));
        bool ok = value_ok(number) && add_element(c, out, spec, t->dtype, number);
        value_release(number);
        *elements += dtype_size(t->dtype);
        return ok;
    }
    bool ok = text_puts(c, out, "[");
    for (int64_t i = 0; ok && i < t->dims[axis]; i++) {
        if (i)
            ok = axis + 1 == t->rank ? text_puts(c, out, ", ")
                                     : text_printf(c, out, ",\n%*s", axis + 1, "");
        ok = ok && keep_going(c) && add_elements(c, out, spec, t, axis + 1, elements);
    }
    return ok && text_puts(c, out, "]");
}

static bool add_as_text(Ctx *c, Text *out, const Spec *spec, Value v) {
    if ((spec->type && spec->type != 's') || spec->sign || spec->grouping || spec->alternate ||
        spec->align == '=')
        return refuse_spec(c, spec, value_type(v).text);
    Text text = {0};
    bool ok = text_puts(c, &text, "") && display_value(c, &text, v);
    size_t length = spec->precision == UNSET ? text.length : 0;
    for (int i = 0; i < spec->precision && length < text.length; i++)
        length = utf8_next(text.bytes, text.length, length);
    ok = ok && add_padded(c, out, spec, spec->align ? spec->align : '<', "", text.bytes, length);
    text_free(&text);
    return ok;
}

static bool add_formatted(Ctx *c, Text *out, Value v, const String *text) {
    Spec spec;
    if (!parse_spec(c, text, &spec)) return false;
    if (value_is_weak(v)) return add_element(c, out, &spec, weak_own_dtype(weak_kind(v)), v);
    if (v.kind != V_ARRAY) return add_as_text(c, out, &spec, v);
    if (!v.array->size) return text_puts(c, out, "[]");
    const char *elements = tensor_elements(c, v.array);
    return elements && add_elements(c, out, &spec, v.array, 0, &elements);
}

Value format_value(Ctx *c, Value v, Value spec) {
    bool plain = value_is_none(spec) || !spec.string->length;
    if (plain && v.kind == V_STRING) return value_retain(v);
    Text text = {0};
    bool ok = plain ? display_value(c, &text, v) : add_formatted(c, &text, v, spec.string);
    return value_from_text(c, &text, ok);
}

Value quote_if_string(Ctx *c, Value v) {
    if (v.kind != V_STRING) return value_retain(v);
    Text text = {0};
    bool ok = text_add_printable(c, &text, v.string->bytes, v.string->length, PRINTABLE_QUOTED);
    return value_from_text(c, &text, ok);
}
