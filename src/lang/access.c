#include "lang/access.h"

#include <inttypes.h>

#include "lang/array/element.h"
#include "lang/arrays.h"
#include "lang/call.h"
#include "lang/mapping.h"
#include "lang/names.h"
#include "lang/sequence.h"
#include "lang/sparse.h"
#include "lang/weak.h"
#include "plan/engine.h"

static bool read_bound(Ctx *c, Value v, int64_t *bound) {
    const int64_t far = (int64_t)1 << 62;
    if (v.kind == V_WIDE)
        *bound = v.wide->value < 0 ? -far : far;
    else if (!value_is_none(v) && !value_to_int(c, v, "a slice's bound", bound))
        return false;
    *bound = *bound < -far ? -far : *bound > far ? far : *bound;
    return true;
}

Value slice_from_bounds(Ctx *c, const Value *bounds) {
    Slice s = {
        .has_start = !value_is_none(bounds[0]), .has_stop = !value_is_none(bounds[1]), .step = 1};
    if (!read_bound(c, bounds[0], &s.start) || !read_bound(c, bounds[1], &s.stop) ||
        !read_bound(c, bounds[2], &s.step))
        return FAILURE;
    return s.step ? value_slice(c, s) : fail_value(c, ERR_VALUE, "a slice's step cannot be 0");
}

/* Records */

bool require_field_name(Ctx *c, Value name) {
    if (name.kind == V_STRING) return true;
    return refuse(c, ERR_TYPE, "a record's field is named by a string, not by %s",
                  value_type(name).text);
}

static void hint_at_fields(Ctx *c, const Record *r) {
    enum { MOST_SHOWN = 8 };
    Text text = {0};
    bool ok = r->count > 0;
    for (size_t i = 0; ok && i < r->count && i < MOST_SHOWN; i++)
        ok = text_printf(c, &text, "%s%.40s", i ? ", " : "", r->fields[i].name->bytes);
    if (ok) error_hint(c, "it has %s%s", text.bytes, r->count > MOST_SHOWN ? ", ..." : "");
    text_free(&text);
}

/* Its position, or -1 with an error. */
static ptrdiff_t require_field(Ctx *c, const Record *r, const String *name) {
    ptrdiff_t found = record_find(r, name);
    if (found >= 0) return found;
    refuse(c, ERR_NAME, "the record has no field '%s'", name->bytes);
    Nearest nearest = {.wanted = name->bytes};
    for (size_t i = 0; i < r->count; i++) nearest_consider(&nearest, r->fields[i].name->bytes);
    nearest_hint(c, &nearest);
    hint_at_fields(c, r);
    return -1;
}

static Value read_field(Ctx *c, const Record *r, const String *name) {
    ptrdiff_t found = require_field(c, r, name);
    return found < 0 ? FAILURE : value_retain(record_at(c, r, (size_t)found));
}

static Value read_property(Interp *interp, const void *state, const Value *operand) {
    Ctx *c = interp->c;
    const char *name = state;
    Value v = *operand;
    if (v.kind == V_RECORD)
        return map_records(&(Mapping){interp, name, 1, read_property, name}, operand, MAP_OPERANDS);
    if (v.kind == V_SPARSE) return sparse_property(interp, v, name);
    if (v.kind != V_TUPLE) return array_property(c, v, name);
    Value stacked = value_array(c, value_to_tensor(c, v));
    if (value_ok(stacked)) value_replace(&stacked, array_property(c, stacked, name));
    return stacked;
}

Value value_field(Interp *interp, Value v, Symbol *symbol) {
    Ctx *c = interp->c;
    const char *name = symbol->name->bytes;
    if (v.kind == V_RECORD &&
        (record_find(v.record, symbol->name) >= 0 || !array_has_property(name)))
        return read_field(c, v.record, symbol->name);
    if (v.kind == V_SPARSE) return sparse_property(interp, v, name);
    bool has_properties = value_is_numeric(v) || value_is_container(v);
    if (has_properties && array_has_property(name)) return read_property(interp, name, &v);
    bool names_function =
        is_callable(symbol->variable) || is_callable(symbol_builtin(interp, symbol, false));
    fail(c, ERR_NAME, "%s has no property '%s'", value_type(v).text, name);
    if (names_function) error_hint(c, "%s is a function: call it, as in x.%s()", name, name);
    if (has_properties)
        error_hint(c, "an array has shape, dtype, ndim, size, device, T, mT, real and imag%s",
                   v.kind == V_ARRAY && v.array->rank == 2
                       ? "; --columns names the columns of a table"
                       : "");
    return FAILURE;
}

/* Tuples, strings and ranges */

static bool read_position(Ctx *c, Value v, Value key, int64_t *position) {
    int64_t length, i;
    if (!sequence_length(c, v, "index", &length)) return false;
    if (!value_to_int(c, key, v.kind == V_TUPLE ? "a tuple's index" : "an index", &i)) {
        if (v.kind == V_TUPLE && c->error.kind == ERR_TYPE)
            error_hint(c, "array(t) stacks a tuple into an array, which takes any index");
        return false;
    }
    *position = i < 0 ? i + length : i;
    return (*position >= 0 && *position < length) ||
           refuse(c, ERR_INDEX, "index %" PRId64 " is out of range for a %s of length %" PRId64, i,
                  value_type(v).text, length);
}

static Value slice_sequence(Ctx *c, Value v, const Slice *slice) {
    int64_t length, first;
    if (!sequence_length(c, v, "slice", &length)) return FAILURE;
    int64_t count = slice_count(slice, length, &first), step = count > 1 ? slice->step : 1;
    if (v.kind == V_STRING) return string_slice(c, v.string, first, count, step);
    if (v.kind == V_RANGE) {
        if (__builtin_mul_overflow(step, v.range->step, &step))
            return fail_value(c, ERR_VALUE, "the range's step does not fit in 64 bits");
        return value_range(c, range_item(v.range, first), step, count);
    }
    Value t = tuple_new(c, (size_t)count);
    for (int64_t i = 0; value_ok(t) && i < count; i++)
        tuple_set(c, t.tuple, (size_t)i, value_retain(v.tuple->items[first + i * step]));
    return t;
}

/* Arrays */

typedef struct {
    const Value *items;
    size_t count;
} Items;

static Items items_of(const Value *key) {
    return key->kind == V_TUPLE ? (Items){key->tuple->items, key->tuple->count} : (Items){key, 1};
}

static Value index_as_array(Ctx *c, Value v, Items index) {
    Tensor *t = value_to_tensor(c, v);
    Value part = t ? array_index(c, t, index.items, index.count) : FAILURE;
    tensor_release(t);
    return part;
}

Value value_index(Ctx *c, Value v, Value key) {
    if (v.kind == V_ARRAY || value_is_weak(v) ||
        (v.kind == V_RANGE && key.kind != V_INT && key.kind != V_SLICE))
        return index_as_array(c, v, items_of(&key));
    if (v.kind == V_RECORD) {
        if (require_field_name(c, key)) return read_field(c, v.record, key.string);
        error_hint(c, "to index every field, write map(fn(v) = v[i], r)");
        return FAILURE;
    }
    if (key.kind == V_SLICE) return slice_sequence(c, v, key.slice);
    int64_t position;
    return read_position(c, v, key, &position) ? sequence_item(c, v, position) : FAILURE;
}

/* Assignment */

/* Whether an index picks a view, and so means the same after integers as it does after m[i]. */
static bool is_plain(Items index) {
    for (const Value *item = index.items; item < index.items + index.count; item++)
        if (item->kind != V_INT && item->kind != V_SLICE && item->kind != V_ELLIPSIS) return false;
    return true;
}

/* The index that the first keys stand for, and how many of them it has `used`. m[i][j] is m[i, j],
 * which spares a copy of the row. `joined` is room for MAX_RANK items. */
static Items leading_index(const Value *keys, size_t count, Value *joined, size_t *used) {
    size_t integers = 0;
    while (integers < count && keys[integers].kind == V_INT) integers++;
    *used = integers ? integers : 1;
    if (!integers) return items_of(keys);
    Items next = integers < count ? items_of(&keys[integers]) : (Items){0};
    size_t total = integers + next.count;
    if (!next.count || total > MAX_RANK || !is_plain(next)) return (Items){keys, integers};
    for (size_t i = 0; i < total; i++)
        joined[i] = i < integers ? keys[i] : next.items[i - integers];
    ++*used;
    return (Items){joined, total};
}

static bool assign_in_array(Ctx *c, Value *slot, const Value *keys, size_t count, Value v) {
    if (keys->kind == V_STRING)
        return refuse(c, ERR_TYPE, "cannot assign to '%s' of %s: only a record has fields",
                      keys->string->bytes, value_type(*slot).text);
    Value joined[MAX_RANK];
    size_t used;
    Items index = leading_index(keys, count, joined, &used);
    bool is_last = used == count;
    if (is_last && slot->kind == V_ARRAY &&
        element_write(c, slot->array, index.items, index.count, v))
        return true;
    if (failed(c)) return false;
    Value part = is_last ? value_retain(v) : index_as_array(c, *slot, index);
    bool ok = value_ok(part) && (is_last || value_assign(c, &part, keys + used, count - used, v));
    Tensor *old = ok ? value_to_tensor(c, *slot) : NULL;
    Tensor *updated = old ? array_assign(c, old, index.items, index.count, part) : NULL;
    tensor_release(old);
    value_release(part);
    if (!updated) return false;
    value_replace(slot, (Value){.kind = V_ARRAY, .array = updated});
    return tensor_settle(c, updated);
}

/* The place of an existing member, in a tuple or record that is made unshared. */
static Value *member_slot(Ctx *c, Value *slot, Value key) {
    if (slot->kind == V_RECORD) {
        ptrdiff_t found = require_field(c, slot->record, key.string);
        return found >= 0 && value_unshare(c, slot) ? record_slot(c, slot->record, (size_t)found)
                                                    : NULL;
    }
    int64_t position;
    return read_position(c, *slot, key, &position) && value_unshare(c, slot)
               ? &slot->tuple->items[position]
               : NULL;
}

bool value_assign(Ctx *c, Value *slot, const Value *keys, size_t count, Value v) {
    if (value_is_numeric(*slot)) return assign_in_array(c, slot, keys, count, v);
    if (slot->kind == V_SPARSE) return refuse_sparse(c, "assign to a part of", *slot);
    if (!value_is_container(*slot))
        return refuse(c, ERR_TYPE, "cannot assign to a part of %s", value_type(*slot).text);
    if (slot->kind == V_RECORD && !require_field_name(c, *keys)) return false;
    /* Checked at the top, before anything changes. */
    if (!nesting_fits(c, value_depth(v) + (int)count)) return false;

    if (slot->kind == V_RECORD && count == 1) {
        ptrdiff_t found = record_find(slot->record, keys->string);
        int old_depth = found < 0 ? 0 : value_depth(slot->record->fields[found].value);
        if (!value_unshare(c, slot) || !record_set(c, slot->record, keys->string, value_retain(v)))
            return false;
        if (value_depth(v) < old_depth) value_replaced_member(*slot, old_depth);
        return true;
    }
    Value *member = member_slot(c, slot, *keys);
    if (!member) return false;
    int old_depth = value_depth(*member);
    bool ok = count == 1 ? value_replace(member, value_retain(v))
                         : value_assign(c, member, keys + 1, count - 1, v);
    if (value_depth(*member) < old_depth) value_replaced_member(*slot, old_depth);
    return object_holds(c, slot->object, *member) && ok;
}
