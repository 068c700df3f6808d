/* parts.c: reading and assigning `v[key]`, where either may be unknown. */
#include "base/memory.h"
#include "lang/access.h"
#include "lang/check/checker.h"

/* Reading */

static Value any_field(Check *k, const Record *r) {
    Value v = r->count ? FAILURE : anything(k->c);
    for (size_t i = 0; i < r->count && !error_is_fatal(k); i++)
        if (!join_into(k, &v, value_retain(record_at(k->c, r, i))) && !error_is_fatal(k))
            error_forgive(k);
    if (failed(k->c)) value_replace(&v, FAILURE);
    return value_ok(v) || failed(k->c) ? v : anything(k->c);
}

static Value any_part(Check *k, Value tuple, Value key) {
    Value v = as_unknown_tuple(k, tuple, "index");
    if (!value_ok(v)) return FAILURE;
    int64_t count = v.unknown->count, first;
    Value item = count ? value_retain(v.unknown->detail) : anything(k->c);
    value_release(v);
    if (likeness(key) != V_SLICE) return item;
    bool is_known = count != OPEN_COUNT && key.kind == V_SLICE;
    return unknown_tuple(k->c, item, is_known ? slice_count(key.slice, count, &first) : OPEN_COUNT);
}

static bool is_unknown_position(const Check *k, Value key) {
    if (key.kind != V_ARRAY) return is_unknown(key, V_INT) || is_unknown(key, V_BOOL);
    const Tensor *t = key.array;
    return !t->rank && !dtype_is_inexact(t->dtype) && tensor_is_unknown(k->c, t);
}

static Value index_once(Check *k, const void *state, const Value *operands) {
    (void)state;
    return value_index(k->c, operands[0], operands[1]);
}

static Value part_of(Check *k, const void *state, const Value *operands) {
    Value v = operands[0], key = operands[1];
    if (v.kind == V_RECORD && is_unknown(key, V_STRING)) return any_field(k, v.record);
    bool is_vague = is_unknown_position(k, key) || is_unknown(key, V_SLICE);
    if (likeness(v) == V_TUPLE && (is_vague || v.kind == V_UNKNOWN)) return any_part(k, v, key);
    if (value_is_container(v) && !is_unknown(key, ANYTHING)) return index_once(k, state, operands);
    return probe(k, &(Probe){index_once, .count = 2}, operands);
}

Value read_part(Check *k, Value v, Value key) {
    return by_cases(k, &(Probe){part_of, .count = 2}, (Value[]){v, key});
}

/* Assigning */

/* The operands are a value, what is assigned to a part of it, and the keys that lead there. */
static Value assign_once(Check *k, const void *state, const Value *operands) {
    Value v = value_retain(operands[0]);
    if (!value_assign(k->c, &v, operands + 2, *(const size_t *)state, operands[1]))
        value_replace(&v, FAILURE);
    return v;
}

typedef struct {
    Check *k;
    Value part;
} Widening;

static Value widen_member(void *state, Value member) {
    const Widening *w = state;
    return member.kind == V_DEFERRED ? anything(w->k->c) : join(w->k, member, w->part);
}

static Value assign_member(Check *k, Value v, Value part, Value key) {
    if (v.kind == V_UNKNOWN)
        return unknown_tuple(k->c, join(k, v.unknown->detail, part), v.unknown->count);
    if (v.kind == V_TUPLE && is_unknown_position(k, key))
        return change_members(k->c, v, widen_member, &(Widening){k, part});
    if (is_unknown(key, V_STRING) || is_unknown(key, ANYTHING)) return anything(k->c);
    return assign_once(k, &(size_t){1}, (Value[]){v, part, key});
}

static Value assign_case(Check *k, const void *state, const Value *operands) {
    size_t count = *(const size_t *)state;
    Value v = operands[0], part = operands[1];
    const Value *keys = operands + 2;
    if (!value_is_container(v) && !is_unknown(v, V_TUPLE)) {
        Value result = probe(k, &(Probe){assign_once, state, .count = count + 2}, operands);
        bool keeps_type = v.kind == V_ARRAY && is_unknown(result, ANYTHING);
        if (keeps_type) value_replace(&result, check_obscure(k->c, value_retain(v)));
        return result;
    }
    Value member = count == 1 ? value_retain(part) : read_part(k, v, *keys);
    if (count > 1 && value_ok(member))
        value_replace(&member, with_part(k, member, part, keys + 1, count - 1));
    if (value_ok(member)) value_replace(&member, assign_member(k, v, member, *keys));
    return member;
}

Value with_part(Check *k, Value v, Value part, const Value *keys, size_t count) {
    Value *operands = mem_zeroed(k->c, count + 2, sizeof *operands);
    if (!operands) return FAILURE;
    operands[0] = v;
    operands[1] = part;
    for (size_t i = 0; i < count; i++) operands[i + 2] = keys[i];
    Value result = by_cases(k, &(Probe){assign_case, &count, .count = count + 2}, operands);
    mem_free(operands);
    return result;
}
