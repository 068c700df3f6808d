/* join.c: the one value that stands for two, where paths meet.
 * Numbers that differ become unknown, and sizes open. Values of different types are kept apart as
 * alternatives, and too many of those are anything. */
#include <string.h>

#include "lang/arrays.h"
#include "lang/check/checker.h"
#include "lang/sparse.h"

enum { MAX_ALTERNATIVES = 4 };

static bool is_empty_list(Value v) { return v.kind == V_ARRAY && tensor_is_empty_list(v.array); }

static bool can_start_empty(Value v) {
    return v.kind == V_ARRAY ? v.array->rank > 0 : likeness(v) == V_TUPLE;
}

static bool same_names(const Record *a, const Record *b) {
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (record_find(b, a->fields[i].name) < 0) return false;
    return a->count == b->count;
}

bool alike(Value a, Value b) {
    if ((is_empty_list(a) && can_start_empty(b)) || (is_empty_list(b) && can_start_empty(a)))
        return true;
    if (likeness(a) != likeness(b)) return false;
    switch (likeness(a)) {
    case V_DTYPE: return a.dtype == b.dtype;
    case V_ARRAY: return a.array->dtype == b.array->dtype && a.array->rank == b.array->rank;
    case V_RECORD: return same_names(a.record, b.record);
    case V_SPARSE: return alike(sparse_part(a, "data"), sparse_part(b, "data"));
    case V_FUNCTION:
        return a.function->code == b.function->code && a.function->wrapper == b.function->wrapper &&
               a.function->count == b.function->count;
    default: return true;
    }
}

static Value join_arrays(Check *k, Value a, Value b) {
    const Tensor *t = (is_empty_list(a) ? b : a).array, *other = t == a.array ? b.array : a.array;
    Shape shape = tensor_shape(t), own = tensor_shape(a.array);
    for (int i = 0; i < other->rank; i++)
        if (shape.dims[i] != other->dims[i]) shape.dims[i] = open_size(k);
    bool covers = t->dtype == a.array->dtype && shape_equal(&shape, &own) &&
                  (tensor_is_opaque(a.array) || !a.array->size);
    return covers ? value_retain(a) : unknown_array(k->c, t->dtype, &shape);
}

typedef struct {
    Check *k;
    Value own, other;
    size_t position;
} Pairing;

/* A member that cannot be read is for the code that uses it to report. */
static Value readable_member(Check *k, const Record *r, size_t position) {
    Value v = record_at(k->c, r, position);
    if (value_ok(v) || error_is_fatal(k)) return value_retain(v);
    error_forgive(k);
    return anything(k->c);
}

static Value join_member(void *state, Value member) {
    Pairing *p = state;
    size_t at = p->position++;
    if (p->other.kind == V_TUPLE) return join(p->k, member, p->other.tuple->items[at]);
    const Record *own = p->own.record, *other = p->other.record;
    size_t found = (size_t)record_find(other, own->fields[at].name);
    if (identical(member, other->fields[found].value)) return value_retain(member);
    Value first = readable_member(p->k, own, at), v = value_retain(first);
    if (!value_ok(v) || !join_into(p->k, &v, readable_member(p->k, other, found)))
        value_replace(&v, FAILURE);
    if (identical(v, first)) value_replace(&v, value_retain(member));
    value_release(first);
    return v;
}

static Value join_members(Check *k, Value a, Value b) {
    return change_members(k->c, a, join_member, &(Pairing){k, a, b, 0});
}

static Value join_tuples(Check *k, Value a, Value b) {
    if (a.kind == V_TUPLE && b.kind == V_TUPLE && a.tuple->count == b.tuple->count)
        return join_members(k, a, b);
    Value x = as_unknown_tuple(k, a, "join"), y = as_unknown_tuple(k, b, "join"), v = FAILURE;
    if (!failed(k->c)) {
        const Unknown *p = x.unknown, *q = y.unknown;
        int64_t count = p->count == q->count ? p->count : OPEN_COUNT;
        v = join(k, p->count ? p->detail : FAILURE, q->count ? q->detail : FAILURE);
        if (!count || (identical(x, a) && identical(v, p->detail) && count == p->count))
            value_replace(&v, value_retain(a));
        else
            v = unknown_tuple(k->c, v, count);
    }
    value_release(x);
    value_release(y);
    return v;
}

/* Closures of one code differ in what they have captured. */
static Value join_functions(Check *k, Value a, Value b) {
    const Function *f = a.function;
    Function *joint = object_new(k->c, sizeof *f + f->count * sizeof(Value));
    if (!joint) return FAILURE;
    *joint = *f;
    joint->object = (Object){.refs = 1};
    joint->state = NULL;
    bool same = true;
    for (size_t i = 0; i < f->count && !failed(k->c); i++) {
        joint->initial[i] = join(k, f->initial[i], b.function->initial[i]);
        same &= identical(joint->initial[i], f->initial[i]);
        object_holds(k->c, &joint->object, joint->initial[i]);
    }
    if (!same && !failed(k->c)) return function_value(joint);
    value_release(function_value(joint));
    return failed(k->c) ? FAILURE : value_retain(a);
}

static Value bounds_of(Ctx *c, Value v) {
    if (v.kind == V_UNKNOWN) return value_retain(v.unknown->detail);
    const Slice *s = v.slice;
    Value bounds[] = {s->has_start ? value_int(s->start) : NONE,
                      s->has_stop ? value_int(s->stop) : NONE, value_int(s->step)};
    return tuple_of(c, bounds, COUNT_OF(bounds));
}

static Value join_slices(Check *k, Value a, Value b) {
    Value own = bounds_of(k->c, a), bounds = value_retain(own);
    if (!value_ok(own) || !join_into(k, &bounds, bounds_of(k->c, b)))
        value_replace(&bounds, FAILURE);
    else if (identical(bounds, own))
        value_replace(&bounds, value_retain(a));
    else
        bounds = unknown_new(k->c, V_SLICE, bounds);
    value_release(own);
    return bounds;
}

static bool same_contents(Value a, Value b) {
    switch (a.kind == b.kind ? a.kind : V_FAILURE) {
    case V_WIDE: return a.wide->value == b.wide->value;
    case V_COMPLEX: return a.pair->real == b.pair->real && a.pair->imag == b.pair->imag;
    case V_STRING:
        return a.string->length == b.string->length &&
               !memcmp(a.string->bytes, b.string->bytes, a.string->length);
    case V_RANGE:
        return a.range->start == b.range->start && a.range->step == b.range->step &&
               a.range->count == b.range->count;
    default: return false;
    }
}

static Value join_alike(Check *k, Value a, Value b) {
    if (likeness(a) == V_TUPLE || likeness(b) == V_TUPLE) return join_tuples(k, a, b);
    switch (likeness(a)) {
    case V_ARRAY: return join_arrays(k, a, b);
    case V_RECORD:
    case V_SPARSE: return join_members(k, a, b);
    case V_FUNCTION: return join_functions(k, a, b);
    case V_SLICE: return join_slices(k, a, b);
    default: return same_contents(a, b) ? value_retain(a) : blur(k->c, value_retain(a));
    }
}

/* `*cases` is a tuple, which is copied before it is changed. */
static bool add_alternative(Check *k, Value *cases, Value v) {
    for (size_t i = 0; i < cases->tuple->count; i++) {
        Value old = cases->tuple->items[i];
        if (!alike(old, v)) continue;
        Value joint = join(k, old, v);
        if (value_ok(joint) && !identical(joint, old) && value_unshare(k->c, cases))
            return tuple_set(k->c, cases->tuple, i, joint);
        value_release(joint);
        return !failed(k->c);
    }
    return value_unshare(k->c, cases) && tuple_push(k->c, cases->tuple, value_retain(v));
}

static Value join_alternatives(Check *k, Value a, Value b) {
    Value cases = is_unknown(a, EITHER) ? value_retain(a.unknown->detail) : tuple_of(k->c, &a, 1);
    const Tuple *more = is_unknown(b, EITHER) ? b.unknown->detail.tuple : NULL;
    for (size_t i = 0; value_ok(cases) && i < (more ? more->count : 1); i++)
        if (!add_alternative(k, &cases, more ? more->items[i] : b)) value_replace(&cases, FAILURE);
    if (!value_ok(cases)) return FAILURE;
    if (is_unknown(a, EITHER) && identical(cases, a.unknown->detail))
        value_replace(&cases, value_retain(a));
    else if (cases.tuple->count > MAX_ALTERNATIVES)
        value_replace(&cases, anything(k->c));
    else
        cases = unknown_new(k->c, EITHER, cases);
    return cases;
}

Value join(Check *k, Value a, Value b) {
    if (!value_ok(b) || identical(a, b) || is_unknown(a, ANYTHING)) return value_retain(a);
    if (!value_ok(a) || is_unknown(b, ANYTHING)) return value_retain(b);
    if (!spend(k, 1)) return FAILURE;
    return !is_unknown(a, EITHER) && alike(a, b) ? join_alike(k, a, b) : join_alternatives(k, a, b);
}

bool join_into(Check *k, Value *slot, Value v) {
    Value joint = value_ok(v) ? join(k, *slot, v) : FAILURE;
    value_release(v);
    return value_ok(joint) && value_replace(slot, joint);
}
