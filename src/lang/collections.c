/* collections.c: the built-ins for sequences, records and strings. */
#include <string.h>

#include "base/interrupt.h"
#include "base/utf8.h"
#include "lang/access.h"
#include "lang/arrays.h"
#include "lang/call.h"
#include "lang/core.h"
#include "lang/mapping.h"
#include "lang/sequence.h"
#include "lang/weak.h"

/* Sequences */

static Value len(Ctx *c, const Call *call) {
    int64_t length;
    return sequence_length(c, call->args[0], "take the length of", &length) ? value_int(length)
                                                                            : FAILURE;
}

static Value range(Ctx *c, const Call *call) {
    const Value *args = call->args;
    bool counts_from_zero = value_is_none(args[1]);
    int64_t start = 0, stop, step;
    if ((!counts_from_zero && !value_to_int(c, args[0], "the start", &start)) ||
        !value_to_int(c, args[!counts_from_zero], "the stop", &stop) ||
        !value_to_int(c, args[2], "the step", &step)) {
        if (c->error.kind == ERR_TYPE) error_hint(c, "// divides integers; arange takes floats");
        return FAILURE;
    }
    if (!step) return fail_value(c, ERR_VALUE, "the step cannot be 0");
    Int128 distance = step > 0 ? (Int128)stop - start : (Int128)start - stop;
    Int128 count = distance > 0 ? (distance - 1) / (step > 0 ? step : -(Int128)step) + 1 : 0;
    if (count > INT64_MAX) return fail_value(c, ERR_LIMIT, "its length does not fit in 64 bits");
    return value_range(c, start, step, (int64_t)count);
}

static Value to_tuple(Ctx *c, const Call *call) {
    int64_t length;
    if (call->args[0].kind == V_TUPLE) return value_retain(call->args[0]);
    if (!sequence_length(c, call->args[0], "make a tuple of", &length)) return FAILURE;
    return sequence_tuple(c, call->args[0], 0, length);
}

static Value zip_item(Ctx *c, const Value *sequences, size_t count, int64_t position) {
    Value t = tuple_new(c, count);
    for (size_t i = 0; value_ok(t) && i < count; i++)
        if (!tuple_set(c, t.tuple, i, sequence_item(c, sequences[i], position)))
            value_replace(&t, FAILURE);
    return t;
}

static Value zip_sequences(Ctx *c, const Value *sequences, size_t count) {
    int64_t shortest = count ? INT64_MAX : 0, length;
    for (size_t i = 0; i < count; i++) {
        if (!sequence_length(c, sequences[i], "loop over", &length)) return FAILURE;
        if (length < shortest) shortest = length;
    }
    Value t = tuple_new(c, (size_t)shortest);
    for (int64_t i = 0; value_ok(t) && i < shortest; i++)
        if (!keep_going(c) || !tuple_set(c, t.tuple, (size_t)i, zip_item(c, sequences, count, i)))
            value_replace(&t, FAILURE);
    return t;
}

static Value zip(Ctx *c, const Call *call) {
    return zip_sequences(c, call->args[0].tuple->items, call->args[0].tuple->count);
}

static Value enumerate(Ctx *c, const Call *call) {
    int64_t start, length;
    if (!value_to_int(c, call->args[1], "the start", &start) ||
        !sequence_length(c, call->args[0], "loop over", &length))
        return FAILURE;
    if ((Int128)start + length - 1 > INT64_MAX)
        return fail_value(c, ERR_LIMIT, "the last position does not fit in 64 bits");
    Value numbers = value_range(c, start, 1, length);
    if (!value_ok(numbers)) return FAILURE;
    Value pairs = zip_sequences(c, (Value[]){numbers, call->args[0]}, 2);
    value_release(numbers);
    return pairs;
}

static Value append(Ctx *c, const Call *call) {
    Value sequence = call->args[0], item = call->args[1];
    if (sequence.kind == V_TUPLE) return tuple_append(c, sequence.tuple, item);
    if (sequence.kind == V_ARRAY && sequence.array->rank == 1 && !sequence.array->size &&
        !value_is_numeric(item))
        return tuple_of(c, &item, 1);
    if (sequence.kind != V_ARRAY && sequence.kind != V_RANGE)
        return fail_value(c, ERR_TYPE, "cannot append to %s", value_type(sequence).text);
    Tensor *t = value_to_tensor(c, sequence);
    Value longer = t ? array_append(c, t, item) : FAILURE;
    tensor_release(t);
    return longer;
}

/* Records */

static bool require_record(Ctx *c, Value v) {
    return v.kind == V_RECORD ||
           refuse(c, ERR_TYPE, "the argument must be a record, not %s", value_type(v).text);
}

enum { KEYS, VALUES, ITEMS };

static Value field_entry(Ctx *c, const Record *r, size_t position, int part) {
    Value pair[] = {{.kind = V_STRING, .string = r->fields[position].name}, NONE};
    if (part != KEYS) pair[1] = record_at(c, r, position);
    if (!value_ok(pair[1])) return FAILURE;
    return part == ITEMS ? tuple_of(c, pair, 2) : value_retain(pair[part]);
}

static Value fields(Ctx *c, const Call *call) {
    if (!require_record(c, call->args[0])) return FAILURE;
    const Record *r = call->args[0].record;
    Value t = tuple_new(c, r->count);
    for (size_t i = 0; value_ok(t) && i < r->count; i++)
        if (!tuple_set(c, t.tuple, i, field_entry(c, r, i, call->builtin->data)))
            value_replace(&t, FAILURE);
    return t;
}

static Value has(Ctx *c, const Call *call) {
    if (!require_record(c, call->args[0]) || !require_field_name(c, call->args[1])) return FAILURE;
    return value_bool(record_find(call->args[0].record, call->args[1].string) >= 0);
}

static Value map_leaf(Interp *interp, const void *state, const Value *leaves) {
    const Call *call = state;
    return call_function(interp, call->args[0], leaves, call->args[1].tuple->count);
}

static Value map(Ctx *c, const Call *call) {
    const Tuple *trees = call->args[1].tuple;
    if (!is_callable(call->args[0]))
        return fail_value(c, ERR_TYPE, "the first argument must be a function, not %s",
                          value_type(call->args[0]).text);
    if (!trees->count) return fail_value(c, ERR_TYPE, "there is nothing to map over");
    return map_records(&(Mapping){call->interp, "map", trees->count, map_leaf, call}, trees->items,
                       MAP_TREES);
}

/* Strings */

enum { AT_START, AT_END };

static Value has_affix(Ctx *c, const Call *call) {
    Value text = call->args[0], choices = call->args[1];
    if (!require_string(c, text, "the text")) return FAILURE;
    size_t count = choices.kind == V_TUPLE ? choices.tuple->count : 1;
    for (size_t i = 0; i < count; i++) {
        Value choice = choices.kind == V_TUPLE ? choices.tuple->items[i] : choices;
        if (!require_string(c, choice, "what to look for")) return FAILURE;
        const String *s = text.string, *affix = choice.string;
        if (affix->length > s->length) continue;
        size_t at = call->builtin->data == AT_END ? s->length - affix->length : 0;
        if (!memcmp(s->bytes + at, affix->bytes, affix->length)) return value_bool(true);
    }
    return value_bool(false);
}

static Value replace(Ctx *c, const Call *call) {
    const Value *args = call->args;
    int64_t left;
    if (!require_string(c, args[0], "the text") || !require_string(c, args[1], "old") ||
        !require_string(c, args[2], "new") || !value_to_int(c, args[3], "the count", &left))
        return FAILURE;
    const String *s = args[0].string, *old = args[1].string, *fresh = args[2].string;
    Text text = {0};
    size_t copied = 0;
    bool ok = true;
    for (size_t at = 0; ok && left && at + old->length <= s->length;) {
        bool matches = !memcmp(s->bytes + at, old->bytes, old->length);
        if (matches) {
            ok = text_add(c, &text, s->bytes + copied, at - copied) &&
                 text_add(c, &text, fresh->bytes, fresh->length);
            copied = at + old->length;
            left -= left > 0;
        }
        at = matches && old->length ? copied : utf8_next(s->bytes, s->length, at);
    }
    return value_from_text(c, &text,
                           ok && text_add(c, &text, s->bytes + copied, s->length - copied));
}

const Builtin collection_builtins[] = {
    {"len", "sequence", len, PURE, 0,
     "The number of rows, items, fields or characters.\n"
     "  > len([[1, 2, 3], [4, 5, 6]])\n"
     "  2"},
    {"range", "start, stop=none, step=1", range, PURE, 0,
     "The integers from start (0 if only one bound is given) up to but not including stop.\n"
     "They are weak and take no memory; where an array is wanted, a range is one.\n"
     "  > [i * i for i in range(1, 7, 2)]\n"
     "  [1, 9, 25]"},
    {"tuple", "sequence=()", to_tuple, PURE, 0,
     "The items of a sequence, as a tuple.\n"
     "  > tuple(range(3))\n"
     "  (0, 1, 2)"},
    {"zip", "*sequences", zip, PURE, 0,
     "Tuples of the items at each position, until the shortest sequence ends.\n"
     "  > zip((\"a\", \"b\"), range(5))\n"
     "  ((\"a\", 0), (\"b\", 1))"},
    {"enumerate", "sequence, start=0", enumerate, PURE, 0,
     "Pairs of a position and an item.\n"
     "  > enumerate((\"a\", \"b\"))\n"
     "  ((0, \"a\"), (1, \"b\"))"},
    {"append", "sequence, value", append, PURE, 0,
     "A tuple with one more item, or an array with one more row, in constant amortised time.\n"
     "[] takes the type of the value.\n"
     "  > h = []; for i in range(3) { h = append(h, i * 10) }; h\n"
     "  [0, 10, 20]"},
    {"keys", "record", fields, PURE, KEYS,
     "The names of a record's fields.\n"
     "  > keys({w: 1, b: 2})\n"
     "  (\"w\", \"b\")"},
    {"values", "record", fields, PURE, VALUES,
     "The values of a record's fields.\n"
     "  > values({w: 1, b: 2})\n"
     "  (1, 2)"},
    {"items", "record", fields, PURE, ITEMS,
     "Pairs of a field's name and its value.\n"
     "  > items({w: 1, b: 2})\n"
     "  ((\"w\", 1), (\"b\", 2))"},
    {"has", "record, name", has, PURE, 0,
     "Whether the record has a field of that name.\n"
     "  > has({w: 1}, \"b\")\n"
     "  false"},
    {"map", "f, *trees", map, PURE, 0,
     "Calls f on each leaf of nested records and tuples. Given several, it gets a leaf of each.\n"
     "  > map(fn(a, b) = a * b, {w: 2, l: (3, 4)}, {w: 10, l: (1, 2)})\n"
     "  {w: 20, l: (3, 8)}"},
    {"startswith", "text, prefix", has_affix, PURE, AT_START,
     "Whether the text starts with the prefix, or with one of a tuple of them.\n"
     "  > startswith(\"layer.0.weight\", \"layer.\")\n"
     "  true"},
    {"endswith", "text, suffix", has_affix, PURE, AT_END,
     "Whether the text ends with the suffix, or with one of a tuple of them.\n"
     "  > endswith(\"layer.0.weight\", (\".bias\", \".scale\"))\n"
     "  false"},
    {"replace", "text, old, new, count=-1", replace, PURE, 0,
     "The text with new in place of old: everywhere, or the first count times.\n"
     "  > replace(\"a.b.c\", \".\", \"_\")\n"
     "  a_b_c"},
    {0},
};
