/* sequences.c: sequences that are too long to go through, or whose length is open. */
#include "lang/check/checker.h"
#include "lang/sequence.h"

enum { MOST_ROWS = 1 << 12, MOST_INTEGERS = 1 << 16 };

bool has_open_length(const Check *k, Value v) {
    return v.kind == V_ARRAY && v.array->rank && check_size_is_open(k, v.array->dims[0]);
}

bool is_boundless(const Check *k, Value v) {
    if (v.kind == V_ARRAY && v.array->rank)
        return v.array->dims[0] > MOST_ROWS || has_open_length(k, v);
    return v.kind == V_UNKNOWN || (v.kind == V_RANGE && v.range->count > MOST_INTEGERS);
}

static Value any_item(Check *k, Value v, int64_t length) {
    if (!length) return NONE;
    if (v.kind != V_TUPLE) return check_obscure(k->c, blur(k->c, sequence_item(k->c, v, 0)));
    Value item = FAILURE;
    for (int64_t i = 0; i < length; i++)
        if (!join_into(k, &item, value_retain(v.tuple->items[i]))) break;
    if (failed(k->c)) value_replace(&item, FAILURE);
    return item;
}

static Value summarise(Check *k, const void *action, const Value *operand) {
    Ctx *c = k->c;
    Value v = *operand;
    if (is_unknown(v, V_TUPLE)) return value_retain(v);
    if (is_unknown(v, V_RANGE)) return unknown_tuple(c, unknown(c, V_INT), OPEN_COUNT);
    if (is_unknown(v, V_STRING) || is_unknown(v, ANYTHING))
        return unknown_tuple(c, value_retain(v), OPEN_COUNT);
    int64_t length;
    if (!sequence_length(c, v, action, &length)) return FAILURE;
    return unknown_tuple(c, any_item(k, v, length), has_open_length(k, v) ? OPEN_COUNT : length);
}

Value as_unknown_tuple(Check *k, Value v, const char *action) {
    return by_cases(k, &(Probe){summarise, action, .count = 1}, &v);
}

Value chain_tuples(Check *k, Value a, Value b) {
    Value x = as_unknown_tuple(k, a, "spread"), y = as_unknown_tuple(k, b, "spread"), v = FAILURE;
    if (!failed(k->c)) {
        const Unknown *p = x.unknown, *q = y.unknown;
        int64_t count = OPEN_COUNT;
        if (p->count >= 0 && q->count >= 0 && p->count <= INT64_MAX - q->count)
            count = p->count + q->count;
        v = join(k, p->count ? p->detail : FAILURE, q->count ? q->detail : FAILURE);
        v = count ? unknown_tuple(k->c, v, count) : tuple_new(k->c, 0);
    }
    value_release(x);
    value_release(y);
    return v;
}
