/* unknown.c: making values that are in doubt. */
#include "base/interrupt.h"
#include "base/memory.h"
#include "lang/call.h"
#include "lang/check/checker.h"

Value unknown_new(Ctx *c, ValueKind like, Value detail) {
    Unknown *u = value_ok(detail) ? object_new(c, sizeof *u) : NULL;
    if (!u) {
        value_release(detail);
        return FAILURE;
    }
    *u = (Unknown){u->object, like, OPEN_COUNT, detail};
    Value v = {.kind = V_UNKNOWN, .unknown = u};
    if (value_depth(detail) && !object_holds(c, &u->object, detail)) value_replace(&v, FAILURE);
    return v;
}

Value unknown_tuple(Ctx *c, Value item, int64_t count) {
    Value v = unknown_new(c, V_TUPLE, item);
    if (value_ok(v)) v.unknown->count = count;
    return v;
}

Value unknown_array(Ctx *c, DType dtype, const Shape *shape) {
    bool too_large = false;
    for (int i = 0; i < shape->rank; i++) too_large |= shape->dims[i] == OPEN_SIZE;
    if (too_large && shape_size(shape) < 0) return anything(c);
    return value_array(c, tensor_unknown(c, dtype, shape));
}

int64_t open_size(Check *k) {
    k->has_open_sizes = true;
    return OPEN_SIZE;
}

bool check_size_is_open(const Check *k, int64_t size) {
    return size == OPEN_SIZE && k && k->has_open_sizes;
}

bool is_absorbed(Value v, const Tuple *cases) {
    for (size_t i = 0; is_number(v) && i < cases->count; i++) {
        const Tensor *t = cases->items[i].kind == V_ARRAY ? cases->items[i].array : NULL;
        if (t && !t->rank && dtype_promote_weak(t->dtype, number_kind(v)) == t->dtype) return true;
    }
    return false;
}

bool hides_record(Value v) {
    if (v.kind != V_UNKNOWN) return false;
    Value detail = v.unknown->detail;
    if (v.unknown->like == V_TUPLE) return detail.kind == V_RECORD || hides_record(detail);
    for (size_t i = 0; v.unknown->like == EITHER && i < detail.tuple->count; i++)
        if (detail.tuple->items[i].kind == V_RECORD || hides_record(detail.tuple->items[i]))
            return true;
    return v.unknown->like == ANYTHING;
}

bool holds_unknown(Check *k, Value v, bool (*test)(Value unknown)) {
    if (!spend(k, 1)) return true;
    for (size_t i = 0; value_is_container(v) && i < member_count(v); i++)
        if (holds_unknown(k, member_peek(v, i), test)) return true;
    return v.kind == V_UNKNOWN && (!test || test(v));
}

/* Takes `fresh`. */
static bool replace_member(Ctx *c, Value *whole, size_t position, Value fresh) {
    if (!value_ok(fresh) || !value_unshare(c, whole)) {
        value_release(fresh);
        return false;
    }
    if (whole->kind == V_TUPLE) return tuple_set(c, whole->tuple, position, fresh);
    return record_set(c, whole->record, whole->record->fields[position].name, fresh);
}

Value change_members(Ctx *c, Value v, MemberChange *change, void *state) {
    Value result = value_retain(v);
    for (size_t i = 0; value_ok(result) && i < member_count(v); i++) {
        Value old = v.kind == V_TUPLE ? v.tuple->items[i] : v.record->fields[i].value;
        Value fresh = keep_going(c) ? change(state, old) : FAILURE;
        if (identical(fresh, old))
            value_release(fresh);
        else if (!replace_member(c, &result, i, fresh))
            value_replace(&result, FAILURE);
    }
    return result;
}

static Value blurred(void *c, Value v) {
    switch (v.kind) {
    case V_RECORD: return change_members(c, v, blurred, c);
    case V_STRING: return unknown_new(c, V_STRING, value_retain(v));
    case V_RANGE: return unknown(c, V_RANGE);
    default: return value_is_weak(v) ? unknown(c, likeness(v)) : value_retain(v);
    }
}

Value blur(Ctx *c, Value v) {
    value_replace(&v, blurred(c, v));
    return v;
}

/* An archive's member is obscured when it is used: only then may it be found unreadable. */
static Value load_obscured(Ctx *c, void *state) {
    return check_obscure(c, value_retain(record_at(c, ((Value *)state)->record, 0)));
}

static void drop_holder(void *state) {
    value_release(*(Value *)state);
    mem_free(state);
}

static Value defer_obscuring(Ctx *c, Value deferred) {
    Value *holder = mem_zeroed(c, 1, sizeof *holder);
    if (!holder) return FAILURE;
    if (value_replace(holder, record_new(c)) &&
        record_put(c, holder->record, "", 0, value_retain(deferred)))
        return value_deferred(c, load_obscured, drop_holder, holder);
    drop_holder(holder);
    return FAILURE;
}

static Value obscured(void *c, Value v) {
    if (v.kind == V_TUPLE || value_has_fields(v)) return change_members(c, v, obscured, c);
    if (v.kind == V_DEFERRED) return defer_obscuring(c, v);
    if (v.kind != V_ARRAY || tensor_is_opaque(v.array)) return value_retain(v);
    Shape shape = tensor_shape(v.array);
    return unknown_array(c, v.array->dtype, &shape);
}

Value check_obscure(Ctx *c, Value v) {
    value_replace(&v, obscured(c, v));
    return v;
}

bool check_may_be_called(Value v) {
    const Unknown *u = v.unknown;
    for (size_t i = 0; u->like == EITHER && i < u->detail.tuple->count; i++)
        if (is_callable(u->detail.tuple->items[i])) return true;
    return u->like == ANYTHING;
}

Value check_unknown_size(Ctx *c) { return unknown(c, V_INT); }
