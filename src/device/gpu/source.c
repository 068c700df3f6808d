#include "device/gpu/source.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "device/gpu/texts.h"

typedef struct {
    const char *start;
    int length;
} Slice;

static Slice slice_of(const char *text) { return (Slice){text, (int)strlen(text)}; }

static bool slice_is(Slice slice, const char *text) {
    return !strncmp(slice.start, text, (size_t)slice.length) && !text[slice.length];
}

static DType holder(DType dtype) {
    bool is_number = dtypes[dtype].compute == dtype && dtype != DT_BOOL;
    return is_number ? dtype : dtype_of_bits(dtype_size(dtype));
}

const char *source_type(DType dtype) { return dtype_name(holder(dtype)); }

/* Routines */

typedef struct {
    char text[64];
} Name;

/* With a space before it and a bracket after, as where it is defined. */
static Name routine_name(Slice stem, DType dtype) {
    Name name;
    snprintf(name.text, sizeof name.text, " %.*s_%s(", stem.length, stem.start, dtype_name(dtype));
    return name;
}

static Slice definition_in(const char *file, const char *name) {
    static const char opening[] = "\nFUNCTION ";
    for (const char *at = file; (at = strstr(at, name)); at++) {
        const char *line = at;
        while (*line != '\n' && *line != '(') line--;
        if (strncmp(line, opening, strlen(opening)) != 0) continue;
        const char *end = strstr(at, opening);
        return (Slice){line + 1, (int)(end ? end - line : (ptrdiff_t)strlen(line + 1))};
    }
    return (Slice){0};
}

static Slice find_routine(Slice stem, DType dtype) {
    Name own = routine_name(stem, dtype), generic;
    snprintf(generic.text, sizeof generic.text, " K(%.*s)(", stem.length, stem.start);
    const char *family = dtype_is_inexact(holder(dtype)) ? floats_text : integers_text;
    const char *files[] = {narrow_text, family, numbers_text};
    Slice found = {0};
    for (int i = 0; !found.start && i < 3; i++) found = definition_in(files[i], own.text);
    for (int i = 1; !found.start && i < 3; i++) found = definition_in(files[i], generic.text);
    return found;
}

/* How to call one of the device's own functions, or NULL. */
static const char *builtin_form(Slice name, DType dtype) {
    static const char exact[] = " fabs floor ceil trunc rint copysign fma ";
    static const char rounded[] = " sqrt exp exp2 log log2 log10 sin cos tan asin acos atan atan2 "
                                  "sinh cosh tanh asinh acosh atanh ";
    static const char with_f64[] = " cbrt expm1 log1p erf erfc hypot ";
    Name key;
    snprintf(key.text, sizeof key.text, " %.*s ", name.length, name.start);
    if (strstr(exact, key.text) || (dtype == DT_F64 && strstr(with_f64, key.text))) return "";
    return strstr(rounded, key.text) ? "MATH" : NULL;
}

/* Reading */

typedef struct {
    enum { OTHER, WORD, CALL, OURS, MATHEMATICAL } kind; /* the last two are K(name) and M(name) */
    Slice text;
} Token;

static bool is_in_word(char letter) { return isalnum((unsigned char)letter) || letter == '_'; }

static Token next_token(const char **cursor, const char *end) {
    const char *start = *cursor, *at = start;
    bool is_word = is_in_word(*at);
    while (at < end && is_in_word(*at) == is_word) at++;
    Token token = {!is_word ? OTHER : *at == '(' ? CALL : WORD, {start, (int)(at - start)}};
    if (token.kind == CALL && (slice_is(token.text, "K") || slice_is(token.text, "M"))) {
        token = (Token){*start == 'K' ? OURS : MATHEMATICAL, {at + 1, (int)strcspn(at + 1, ")")}};
        at += token.text.length + 2;
    }
    *cursor = at;
    return token;
}

/* Takes the dtype off a name such as erf_f32. */
static bool split_name(Slice *name, DType *dtype) {
    int stem = name->length - 1;
    while (stem > 0 && name->start[stem] != '_') stem--;
    if (!stem || !dtype_find(name->start + stem + 1, (size_t)(name->length - stem - 1), dtype))
        return false;
    name->length = stem;
    return true;
}

/* Writing */

typedef struct {
    DType dtype;
    const char *const *operands; /* a, b and c, if the text is from ops.def */
    const char *within;          /* the name of the routine that the text defines, if any */
} Scope;

static void expand(Source *s, Text *out, Slice text, Scope scope);

/* False if there is no such routine. */
static bool add_call(Source *s, Text *out, Slice stem, DType dtype, const char *within) {
    Name name = routine_name(stem, dtype);
    bool is_defined = (within && !strcmp(within, name.text)) ||
                      (s->routines.bytes && strstr(s->routines.bytes, name.text));
    if (!is_defined) {
        Slice definition = find_routine(stem, dtype);
        if (!definition.start) return false;
        Text own = {0};
        expand(s, &own, definition, (Scope){dtype, .within = name.text});
        text_add(s->c, &s->routines, own.bytes, own.length);
        text_free(&own);
    }
    text_add(s->c, out, name.text + 1, strlen(name.text) - 2);
    return true;
}

static Slice meaning_of(Slice word, Scope scope) {
    char letter = word.start[0];
    if (word.length > 1) return word;
    if (letter == 'T') return slice_of(source_type(scope.dtype));
    if (letter == 'W') return slice_of(dtype_size(scope.dtype) == 8 ? "u64" : "u32");
    if (scope.operands && strchr("abc", letter)) return slice_of(scope.operands[letter - 'a']);
    return word;
}

static void expand(Source *s, Text *out, Slice text, Scope scope) {
    for (const char *at = text.start, *end = at + text.length; at < end && !failed(s->c);) {
        Token token = next_token(&at, end);
        Slice word = token.text, stem = word;
        DType dtype = scope.dtype;
        bool may_be_routine = token.kind > CALL ||
                              (token.kind == CALL && (scope.operands || split_name(&stem, &dtype)));
        if (may_be_routine && add_call(s, out, stem, dtype, scope.within)) continue;
        const char *form = token.kind == MATHEMATICAL ? builtin_form(word, dtype) : NULL;
        if (token.kind == WORD) word = meaning_of(word, scope);
        if (form && *form)
            text_printf(s->c, out, "%s(%.*s)", form, word.length, word.start);
        else
            text_add(s->c, out, word.start, (size_t)word.length);
    }
}

void source_add(Source *s, DType dtype, const char *format, ...) {
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, args);
    char *text = failed(s->c) ? NULL : mem_alloc(s->c, (size_t)length + 1);
    if (text) {
        vsnprintf(text, (size_t)length + 1, format, again);
        expand(s, &s->body, (Slice){text, length}, (Scope){.dtype = dtype});
    }
    mem_free(text);
    va_end(again);
    va_end(args);
}

void source_cast(Source *s, DType from, DType to, const char *value) {
    Name stem;
    snprintf(stem.text, sizeof stem.text, "from_%s", dtype_name(from));
    if (dtype_kind(to) == KIND_BOOL)
        source_add(s, to, "(T)(%s != 0)", value);
    else if (find_routine(slice_of(stem.text), to).start)
        source_add(s, to, "K(%s)(%s)", stem.text, value);
    else
        source_add(s, to, "(T)(%s)", value);
}

/* Ops */

static const char *expression_of(Op op, DType dtype) {
#define IS(expression) #expression
#define NO NULL
    static const char *const expressions[OP_COUNT][KIND_COMPLEX + 1] = {
#define OP(name, arity, rule, cost, on_bool, on_int, on_float, ...) \
    {on_bool, on_int, on_int, on_float},
#include "tensor/ops.def"
    };
    return expressions[op][dtype_kind(dtype)];
}

bool source_has_op(Op op, DType dtype) {
    const char *at = expression_of(op, dtype);
    if (!at) return false;
    for (const char *end = at + strlen(at); at < end;) {
        Token token = next_token(&at, end);
        if (token.kind < CALL || (token.kind == MATHEMATICAL && builtin_form(token.text, dtype)))
            continue;
        if (!find_routine(token.text, dtype).start) return false;
    }
    return true;
}

/* Signed overflow is undefined, so arithmetic that has no need of signs is done without them. */
void source_op(Source *s, Op op, DType dtype, const char *const *operands) {
    const char *expression = expression_of(op, dtype), *unsigned_operands[MAX_ARITY];
    Name names[MAX_ARITY];
    if (dtype_is_integer(dtype) && strpbrk(expression, "+-*") && !strpbrk(expression, "<>/%(")) {
        for (int i = 0; i < ops[op].arity; i++) {
            snprintf(names[i].text, sizeof names[i].text, "(%s)%s",
                     meaning_of(slice_of("W"), (Scope){.dtype = dtype}).start, operands[i]);
            unsigned_operands[i] = names[i].text;
        }
        operands = unsigned_operands;
    }
    expand(s, &s->body, slice_of(expression), (Scope){dtype, .operands = operands});
}

char *source_finish(Source *s) {
    if (failed(s->c) || !text_add(s->c, &s->routines, s->body.bytes, s->body.length))
        text_free(&s->routines);
    text_free(&s->body);
    return s->routines.bytes;
}
