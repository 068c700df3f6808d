#include "lang/annotation.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lang/arrays.h"
#include "lang/call.h"
#include "lang/sparse.h"
#include "lang/weak.h"

enum { ANY_KIND = (1 << (KIND_COMPLEX + 1)) - 1, NO_ELLIPSIS = -1 };

typedef struct {
    uint32_t slot; /* of a named size, else NO_SLOT */
    int64_t fixed; /* negative for `_`, which is any size */
} Size;

struct Annotation {
    const Symbol *parameter; /* NULL for a result */
    char text[96];
    unsigned kinds; /* a set; if empty, only `dtype` will do */
    DType dtype;
    bool allows_none, has_shape;
    int count, ellipsis; /* `...` stands before the size at this position */
    Size sizes[];
};

PRINTF_LIKE(2, 3) static void describe(Annotation *a, const char *format, ...) {
    size_t used = strlen(a->text);
    va_list args;
    va_start(args, format);
    vsnprintf(a->text + used, sizeof a->text - used, format, args);
    va_end(args);
}

static bool compile_dtype(Ctx *c, Annotation *a, const Ast *type) {
    a->kinds = chars_are(type->text, "any")       ? ANY_KIND
               : chars_are(type->text, "int")     ? 1 << KIND_SIGNED | 1 << KIND_UNSIGNED
               : chars_are(type->text, "float")   ? 1 << KIND_FLOAT
               : chars_are(type->text, "complex") ? 1 << KIND_COMPLEX
                                                  : 0;
    describe(a, "%.*s", (int)type->text.length, type->text.bytes);
    if (a->kinds || dtype_find(type->text.bytes, type->text.length, &a->dtype)) return true;
    refuse_at(c, type->span, ERR_NAME, "unknown type '%s'", a->text);
    error_hint(c, "a type starts with a dtype, such as f32, or with int, float, complex or any");
    return false;
}

static bool compile_size(Compiler *k, Annotation *a, const Ast *size) {
    if (size->kind == AST_ELLIPSIS && a->ellipsis == NO_ELLIPSIS) {
        a->ellipsis = a->count;
        describe(a, "...");
    } else if (size->kind == AST_INTEGER && size->integer <= INT64_MAX) {
        a->sizes[a->count++] = (Size){NO_SLOT, (int64_t)size->integer};
        describe(a, "%" PRId64, (int64_t)size->integer);
    } else if (size->kind == AST_NAME) {
        Symbol *symbol = symbol_of(k, size);
        uint32_t slot = local_find(k, symbol);
        if (slot == NO_SLOT && !chars_are(size->text, "_"))
            slot = local_add(k, (Local){symbol, .own = true, .bound = true});
        a->sizes[a->count++] = (Size){chars_are(size->text, "_") ? NO_SLOT : slot, -1};
        describe(a, "%.*s", (int)size->text.length, size->text.bytes);
    } else {
        return refuse_at(k->c, size->span, ERR_SYNTAX,
                         "a size in a type is a name, a whole number or one '...'");
    }
    return true;
}

const Annotation *annotation_compile(Compiler *k, const Ast *type, const Ast *parameter) {
    const Ast *sizes = type->b ? type->b->a : NULL;
    size_t count = 0;
    for (const Ast *size = sizes; size; size = size->next) count++;
    Annotation *a = arena_alloc(k->c, &k->unit->interp->arena, sizeof *a + count * sizeof(Size));
    if (!a || !compile_dtype(k->c, a, type)) return NULL;
    a->parameter = parameter ? symbol_of(k, parameter) : NULL;
    a->allows_none = parameter && parameter->b && parameter->b->kind == AST_NONE;
    a->has_shape = type->b != NULL;
    a->ellipsis = NO_ELLIPSIS;
    if (a->has_shape) describe(a, "[");
    for (const Ast *size = sizes; size; size = size->next) {
        if (!compile_size(k, a, size)) return NULL;
        if (size->next) describe(a, ", ");
    }
    if (a->has_shape) describe(a, "]");
    return a;
}

/* A weak number fits any type that it would take on in arithmetic. */
static bool dtype_fits(const Annotation *a, DType dtype, bool weak) {
    Kind kind = dtype_kind(dtype);
    if (!a->kinds) return weak ? dtype_promote_weak(a->dtype, kind) == a->dtype : dtype == a->dtype;
    return weak && kind != KIND_BOOL ? a->kinds >> kind != 0 : a->kinds >> kind & 1;
}

static bool mismatch(Ctx *c, const Frame *frame, const Annotation *a, Value v, const char *why) {
    const char *name = code_title(frame->code);
    if (!a->parameter)
        return refuse(c, ERR_TYPE, "%s: the result must be %s, but is %s%s", name, a->text,
                      value_type(v).text, why);
    refuse_at(c, frame->site, ERR_TYPE, "%s: argument '%s' must be %s, but is %s%s", name,
              a->parameter->name->bytes, a->text, value_type(v).text, why);
    hint_at_dense(c, v);
    return false;
}

/* Under a check, a size that depends on data agrees with any other. */
static bool check_shape(Interp *interp, const Annotation *a, Value v, const Shape *shape) {
    Ctx *c = interp->c;
    Frame *frame = interp->frame;
    int spare = shape->rank - a->count;
    if (spare < 0 || (spare && a->ellipsis == NO_ELLIPSIS)) return mismatch(c, frame, a, v, "");
    for (int i = 0; i < a->count; i++) {
        Size size = a->sizes[i];
        int64_t actual = shape->dims[i < a->ellipsis ? i : i + spare], known;
        if (check_size_is_open(interp->session.check, actual)) continue;
        if (size.slot == NO_SLOT) {
            if (size.fixed >= 0 && size.fixed != actual) return mismatch(c, frame, a, v, "");
            continue;
        }
        Value *slot = &frame->slots[size.slot];
        const char *name = frame->code->locals[size.slot].symbol->name->bytes;
        if (!value_ok(*slot) || slot->kind == V_UNKNOWN) value_replace(slot, value_int(actual));
        if (!value_to_int(c, *slot, name, &known)) return false;
        if (known == actual) continue;
        char why[128];
        snprintf(why, sizeof why, ": %.40s is %" PRId64 ", not %" PRId64, name, known, actual);
        return mismatch(c, frame, a, v, why);
    }
    return true;
}

static bool check_value(Interp *interp, const Annotation *a, Value v) {
    Ctx *c = interp->c;
    const Frame *frame = interp->frame;
    if (v.kind == V_UNKNOWN) {
        Value sample = {.kind = v.unknown->like};
        if (sample.kind == ANYTHING || sample.kind == EITHER || sample.kind == V_RANGE) return true;
        if (value_is_weak(sample)) v = sample;
    }
    if ((a->allows_none && value_is_none(v)) || (a->kinds == ANY_KIND && !a->has_shape))
        return true;
    if (!value_is_numeric(v)) return mismatch(c, frame, a, v, "");
    DType dtype = v.kind == V_ARRAY   ? v.array->dtype
                  : v.kind == V_RANGE ? DT_I64
                                      : dtype_default(weak_kind(v));
    if (!dtype_fits(a, dtype, value_is_weak(v))) return mismatch(c, frame, a, v, "");
    Shape shape = numeric_shape(v);
    return !a->has_shape || check_shape(interp, a, v, &shape);
}

bool annotation_check(Interp *interp, const Annotation *a, Value v) {
    if (!check_value(interp, a, v)) return false;
    for (int i = 0; interp->session.check && !value_is_none(v) && i < a->count; i++) {
        Value *slot = a->sizes[i].slot == NO_SLOT ? NULL : &interp->frame->slots[a->sizes[i].slot];
        if (slot && !value_ok(*slot) && !value_replace(slot, check_unknown_size(interp->c)))
            return false;
    }
    return true;
}
