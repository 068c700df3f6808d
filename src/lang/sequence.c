#include "lang/sequence.h"

#include "base/interrupt.h"
#include "base/utf8.h"
#include "lang/arrays.h"
#include "lang/sparse.h"

bool sequence_length(Ctx *c, Value v, const char *action, int64_t *length) {
    switch (v.kind) {
    case V_RANGE: *length = v.range->count; return true;
    case V_TUPLE: *length = (int64_t)v.tuple->count; return true;
    case V_RECORD: *length = (int64_t)v.record->count; return true;
    case V_STRING: *length = (int64_t)v.string->characters; return true;
    default:
        if (v.kind != V_ARRAY || !v.array->rank) break;
        *length = v.array->dims[0];
        return true;
    }
    *length = 0;
    if (v.kind == V_SPARSE) return refuse_sparse(c, action, v);
    return refuse(c, ERR_TYPE, "cannot %s %s, which is not a sequence", action, value_type(v).text);
}

Value sequence_item(Ctx *c, Value v, int64_t position) {
    switch (v.kind) {
    case V_RANGE: return value_int(range_item(v.range, position));
    case V_TUPLE: return value_retain(v.tuple->items[position]);
    case V_RECORD:
        return value_retain((Value){.kind = V_STRING, .string = v.record->fields[position].name});
    case V_STRING: return string_slice(c, v.string, position, 1, 1);
    default: return array_row(c, v.array, position);
    }
}

Value sequence_tuple(Ctx *c, Value v, int64_t first, int64_t count) {
    Value t = tuple_with_room(c, (size_t)count);
    for (int64_t i = 0; value_ok(t) && i < count; i++)
        if (!keep_going(c) || !tuple_push(c, t.tuple, sequence_item(c, v, first + i)))
            value_replace(&t, FAILURE);
    return t;
}

/* The offset of the character that lies `distance` from the one at `offset`. */
static size_t advance(const String *s, size_t offset, int64_t distance) {
    if (s->characters == s->length) return offset + (size_t)distance;
    for (; distance > 0; distance--) offset = utf8_next(s->bytes, s->length, offset);
    while (distance < 0)
        if (--offset == 0 || !utf8_continues(s->bytes[offset])) distance++;
    return offset;
}

Value string_slice(Ctx *c, const String *s, int64_t first, int64_t count, int64_t step) {
    size_t at = advance(s, 0, first);
    if (step == 1) return value_string(c, s->bytes + at, advance(s, at, count) - at);
    Text text = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < count; i++) {
        if (i) at = advance(s, at, step);
        ok = text_add(c, &text, s->bytes + at, advance(s, at, 1) - at);
    }
    return value_from_text(c, &text, ok);
}
