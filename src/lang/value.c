/* value.c: the life of values, and the simple kinds. */
#include "lang/value.h"

#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "lang/code.h"
#include "lang/containers.h"
#include "lang/sparse.h"
#include "lang/transform/wrapper.h"
#include "plan/engine.h"

void *object_new(Ctx *c, size_t bytes) {
    Object *object = mem_zeroed(c, 1, bytes);
    if (object) object->refs = 1;
    return object;
}

bool nesting_fits(Ctx *c, int depth) {
    return depth <= MAX_NESTING ||
           refuse(c, ERR_LIMIT, "the value is nested too deeply: the limit is %d levels",
                  MAX_NESTING);
}

bool object_holds(Ctx *c, Object *holder, Value v) {
    int depth = value_depth(v) + 1;
    if (!nesting_fits(c, depth)) return false;
    if (depth > holder->depth) holder->depth = depth;
    return true;
}

void value_release_counted(Value v) {
    if (v.kind == V_ARRAY) {
        tensor_release(v.array);
        return;
    }
    if (--v.object->refs) return;
    switch (v.kind) {
    case V_TUPLE: tuple_empty(v.tuple); break;
    case V_RECORD:
    case V_SPARSE: record_empty(v.record); break;
    case V_DEFERRED: deferred_empty(v.deferred); break;
    case V_UNKNOWN: value_release(v.unknown->detail); break;
    case V_FUNCTION:
        if (v.function->state) v.function->wrapper->drop(v.function->state);
        for (size_t i = 0; i < v.function->count; i++) value_release(v.function->initial[i]);
        break;
    default: break;
    }
    mem_free(v.object);
}

bool value_unshare(Ctx *c, Value *slot) {
    Value v = *slot;
    if (v.kind == V_RECORD && v.object->refs == 1) value_replace(&v.record->legend, FAILURE);
    if (v.kind == V_TUPLE ? tuple_take_over(v.tuple) : v.object->refs == 1) return true;
    Value copy =
        v.kind == V_TUPLE ? tuple_of(c, v.tuple->items, v.tuple->count) : record_copy(c, v.record);
    return value_ok(copy) && value_replace(slot, (Value){v.kind, .object = copy.object});
}

void value_replaced_member(Value holder, int old_depth) {
    if (old_depth == 0 || old_depth + 1 < holder.object->depth) return;
    bool is_tuple = holder.kind == V_TUPLE;
    int deepest = 0;
    for (size_t i = 0; i < member_count(holder) && deepest + 1 < holder.object->depth; i++) {
        int depth = value_depth(is_tuple ? holder.tuple->items[i] : holder.record->fields[i].value);
        if (depth > deepest) deepest = depth;
    }
    holder.object->depth = deepest + 1;
}

TypeText value_type(Value v) {
    static const char names[][9] = {
        [V_NONE] = "none",   [V_ELLIPSIS] = "...",      [V_DTYPE] = "dtype",
        [V_BOOL] = "bool",   [V_INT] = "int",           [V_FLOAT] = "float",
        [V_WIDE] = "int",    [V_COMPLEX] = "complex",   [V_STRING] = "str",
        [V_TUPLE] = "tuple", [V_RECORD] = "record",     [V_RANGE] = "range",
        [V_SLICE] = "slice", [V_FUNCTION] = "function", [ANYTHING] = "?",
        [EITHER] = "?",
    };
    if (v.kind == V_ARRAY) return tensor_type(v.array);
    if (v.kind == V_SPARSE) return sparse_type(v);
    TypeText type;
    memcpy(type.text, names[v.kind == V_UNKNOWN ? v.unknown->like : v.kind], sizeof *names);
    return type;
}

Value value_integer(Ctx *c, Int128 i) {
    if (i >= INT64_MIN && i <= INT64_MAX) return value_int((int64_t)i);
    Wide *wide = mem_alloc(c, sizeof *wide);
    if (!wide) return FAILURE;
    *wide = (Wide){.object.refs = 1, .value = i};
    return (Value){.kind = V_WIDE, .wide = wide};
}

Value value_complex(Ctx *c, double real, double imag) {
    Complex *pair = mem_alloc(c, sizeof *pair);
    if (!pair) return FAILURE;
    *pair = (Complex){.object.refs = 1, .real = real, .imag = imag};
    return (Value){.kind = V_COMPLEX, .pair = pair};
}

Value value_array(Ctx *c, Tensor *t) {
    if (t && tensor_settle(c, t)) return (Value){.kind = V_ARRAY, .array = t};
    tensor_release(t);
    return FAILURE;
}

/* Its bytes are left to the caller. */
static Value string_new(Ctx *c, size_t length, size_t characters) {
    String *s = mem_alloc(c, sizeof *s + length + 1);
    if (!s) return FAILURE;
    *s = (String){.object.refs = 1, .length = length, .characters = characters};
    s->bytes[length] = '\0';
    return (Value){.kind = V_STRING, .string = s};
}

Value value_string(Ctx *c, const char *bytes, size_t length) {
    Value v = string_new(c, length, utf8_count(bytes, length));
    if (value_ok(v) && length) memcpy(v.string->bytes, bytes, length);
    return v;
}

Value value_c_string(Ctx *c, const char *text) { return value_string(c, text, strlen(text)); }

static size_t joined_characters(const String *a, const String *b) {
    return a->characters + b->characters - (a->length && utf8_continues(b->bytes[0]));
}

bool string_extend(Ctx *c, String **a, const String *b) {
    String *s = mem_resize(c, *a, sizeof *s + (*a)->length + b->length + 1);
    if (!s) return false;
    memcpy(s->bytes + s->length, b->bytes, b->length + 1);
    s->characters = joined_characters(s, b);
    s->length += b->length;
    *a = s;
    return true;
}

Value string_join(Ctx *c, const String *a, const String *b) {
    Value v = string_new(c, a->length + b->length, joined_characters(a, b));
    if (!value_ok(v)) return FAILURE;
    memcpy(v.string->bytes, a->bytes, a->length);
    memcpy(v.string->bytes + a->length, b->bytes, b->length);
    return v;
}

Value value_from_text(Ctx *c, Text *text, bool finished) {
    Value v = finished ? value_string(c, text->bytes, text->length) : FAILURE;
    text_free(text);
    return v;
}

bool string_is(const String *s, const char *text) {
    return s->length == strlen(text) && !memcmp(s->bytes, text, s->length);
}

bool require_string(Ctx *c, Value v, const char *what) {
    return v.kind == V_STRING ||
           refuse(c, ERR_TYPE, "%s must be a string, not %s", what, value_type(v).text);
}

Value value_range(Ctx *c, int64_t start, int64_t step, int64_t count) {
    Range *range = object_new(c, sizeof *range);
    if (!range) return FAILURE;
    *range = (Range){range->object, start, step, count};
    return (Value){.kind = V_RANGE, .range = range};
}

Value value_slice(Ctx *c, Slice slice) {
    Slice *copy = object_new(c, sizeof *copy);
    if (!copy) return FAILURE;
    slice.object = copy->object;
    *copy = slice;
    return (Value){.kind = V_SLICE, .slice = copy};
}

static int64_t clamp_bound(int64_t bound, int64_t length, int64_t lowest) {
    if (bound < 0) bound += length;
    return bound < lowest ? lowest : bound > length + lowest ? length + lowest : bound;
}

int64_t slice_count(const Slice *slice, int64_t length, int64_t *first) {
    bool forward = slice->step > 0;
    int64_t lowest = forward ? 0 : -1;
    int64_t start = forward ? 0 : length - 1, stop = forward ? length : -1;
    if (slice->has_start) start = clamp_bound(slice->start, length, lowest);
    if (slice->has_stop) stop = clamp_bound(slice->stop, length, lowest);
    int64_t distance = forward ? stop - start : start - stop;
    *first = distance > 0 ? start : 0;
    return distance > 0 ? (distance - 1) / (forward ? slice->step : -slice->step) + 1 : 0;
}
