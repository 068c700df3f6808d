/* tuple.c: tuples.
 * Appending does not copy. The tuples along a chain of appends are prefixes of one hidden owner,
 * and the longest may add to the owner's spare room, which the shorter ones cannot see. */
#include "base/memory.h"
#include "lang/containers.h"

static Value tuple_value(Tuple *t) { return (Value){.kind = V_TUPLE, .tuple = t}; }

Value tuple_with_room(Ctx *c, size_t capacity) {
    Tuple *t = object_new(c, sizeof *t);
    if (!t) return FAILURE;
    t->object.depth = 1;
    t->capacity = capacity;
    t->items = mem_zeroed(c, capacity, sizeof(Value));
    if (t->items) return tuple_value(t);
    mem_free(t);
    return FAILURE;
}

static Value tuple_copy(Ctx *c, const Value *items, size_t count, size_t capacity) {
    Value t = tuple_with_room(c, capacity);
    for (size_t i = 0; value_ok(t) && i < count; i++)
        if (!tuple_push(c, t.tuple, value_retain(items[i]))) value_replace(&t, FAILURE);
    return t;
}

Value tuple_new(Ctx *c, size_t count) {
    Value t = tuple_with_room(c, count);
    if (!value_ok(t)) return FAILURE;
    while (t.tuple->count < count) t.tuple->items[t.tuple->count++] = NONE;
    return t;
}

Value tuple_of(Ctx *c, const Value *items, size_t count) {
    return tuple_copy(c, items, count, count);
}

Value tuple_of_ints(Ctx *c, const int64_t *items, size_t count) {
    Value t = tuple_new(c, count);
    for (size_t i = 0; value_ok(t) && i < count; i++) t.tuple->items[i] = value_int(items[i]);
    return t;
}

bool tuple_set(Ctx *c, Tuple *t, size_t position, Value item) {
    if (value_ok(item) && object_holds(c, &t->object, item))
        return value_replace(&t->items[position], item);
    value_release(item);
    return false;
}

bool tuple_reserve(Ctx *c, Tuple *t, size_t extra) {
    return mem_reserve(c, &t->items, &t->capacity, t->count + extra, sizeof(Value));
}

bool tuple_push(Ctx *c, Tuple *t, Value item) {
    if (!value_ok(item) || !object_holds(c, &t->object, item) || !tuple_reserve(c, t, 1)) {
        value_release(item);
        return false;
    }
    t->items[t->count++] = item;
    return true;
}

/* Hands the tuple's items to a new owner, of which it becomes a prefix. */
static bool give_owner(Ctx *c, Tuple *t) {
    Tuple *owner = mem_alloc(c, sizeof *owner);
    if (!owner) return false;
    *owner = *t;
    owner->object.refs = 1;
    t->owner = owner;
    return true;
}

Value tuple_append(Ctx *c, Tuple *t, Value item) {
    const Tuple *store = t->owner ? t->owner : t;
    /* An item that holds a prefix of the owner would make a cycle; it is at least as deep. */
    bool in_place = t->count == store->count && t->count < store->capacity &&
                    value_depth(item) < store->object.depth;
    if (in_place && !t->owner && !give_owner(c, t)) return FAILURE;
    Value owner = in_place ? value_retain(tuple_value(t->owner))
                           : tuple_copy(c, t->items, t->count, 2 * t->count + 4);
    Tuple *longer = value_ok(owner) && tuple_push(c, owner.tuple, value_retain(item))
                        ? object_new(c, sizeof *longer)
                        : NULL;
    if (!longer) {
        value_release(owner);
        return FAILURE;
    }
    longer->object.depth = owner.object->depth;
    longer->count = owner.tuple->count;
    longer->items = owner.tuple->items;
    longer->owner = owner.tuple;
    return tuple_value(longer);
}

bool tuple_take_over(Tuple *t) {
    Tuple *owner = t->owner;
    if (t->object.refs > 1 || (owner && owner->object.refs > 1)) return false;
    if (!owner) return true;
    while (owner->count > t->count) value_release(owner->items[--owner->count]);
    t->capacity = owner->capacity;
    t->owner = NULL;
    mem_free(owner);
    return true;
}

void tuple_empty(Tuple *t) {
    if (t->owner) {
        value_release(tuple_value(t->owner));
        return;
    }
    for (size_t i = 0; i < t->count; i++) value_release(t->items[i]);
    mem_free(t->items);
}
