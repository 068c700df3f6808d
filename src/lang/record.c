/* record.c: records, and fields that are loaded on first use. */
#include <string.h>

#include "base/memory.h"
#include "lang/containers.h"
#include "tensor/trace.h"

enum { FEW_FIELDS = 8 }; /* up to here, a scan beats hashing */

typedef struct Deferred {
    Object object;
    Value loaded;
    Value (*load)(Ctx *c, void *state);
    void (*drop)(void *state);
    void *state;
} Deferred;

static Value string_value(String *s) { return (Value){.kind = V_STRING, .string = s}; }

static bool is_named(const Field *field, const char *name, size_t length) {
    return field->name->length == length && !memcmp(field->name->bytes, name, length);
}

/* The entry of the index that holds `name`, or the empty one where it belongs. */
static uint32_t *probe(const Record *r, const char *name, size_t length) {
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (size_t i = 0; i < length; i++) hash = (hash ^ (unsigned char)name[i]) * 0x100000001b3;
    for (size_t at = (size_t)(hash ^ hash >> 32);; at++) {
        uint32_t *entry = &r->index[at & (r->index_size - 1)];
        if (!*entry || is_named(&r->fields[*entry - 1], name, length)) return entry;
    }
}

static void index_field(Record *r, size_t position) {
    const String *name = r->fields[position].name;
    *probe(r, name->bytes, name->length) = (uint32_t)position + 1;
}

static bool make_room(Ctx *c, Record *r, size_t count) {
    if (count >= UINT32_MAX) return refuse(c, ERR_LIMIT, "a record cannot have so many fields");
    if (!mem_reserve(c, &r->fields, &r->capacity, count, sizeof(Field))) return false;
    if (count <= FEW_FIELDS || 2 * count <= r->index_size) return true;
    size_t size = 64;
    while (size < 4 * count) size *= 2;
    uint32_t *index = mem_zeroed(c, size, sizeof *index);
    if (!index) return false;
    mem_free(r->index);
    r->index = index;
    r->index_size = size;
    for (size_t i = 0; i < r->count; i++) index_field(r, i);
    return true;
}

Value record_new(Ctx *c) {
    Record *r = object_new(c, sizeof *r);
    if (!r) return FAILURE;
    r->object.depth = 1;
    return (Value){.kind = V_RECORD, .record = r};
}

ptrdiff_t record_find_text(const Record *r, const char *name, size_t length) {
    if (r->index) return (ptrdiff_t)*probe(r, name, length) - 1;
    for (size_t i = 0; i < r->count; i++)
        if (is_named(&r->fields[i], name, length)) return (ptrdiff_t)i;
    return -1;
}

ptrdiff_t record_find(const Record *r, const String *name) {
    return record_find_text(r, name->bytes, name->length);
}

bool record_set(Ctx *c, Record *r, String *name, Value v) {
    ptrdiff_t found = record_find(r, name);
    if (!value_ok(v) || !object_holds(c, &r->object, v) ||
        (found < 0 && !make_room(c, r, r->count + 1))) {
        value_release(v);
        return false;
    }
    if (found >= 0) return value_replace(&r->fields[found].value, v);
    r->fields[r->count] = (Field){value_retain(string_value(name)).string, v};
    if (r->index) index_field(r, r->count);
    r->count++;
    return true;
}

bool record_put(Ctx *c, Record *r, const char *name, size_t length, Value v) {
    Value key = value_ok(v) ? value_string(c, name, length) : FAILURE;
    if (!value_ok(key)) {
        value_release(v);
        return false;
    }
    bool ok = record_set(c, r, key.string, v);
    value_release(key);
    return ok;
}

Value record_peek(const Record *r, size_t position) {
    Value v = r->fields[position].value;
    return v.kind == V_DEFERRED && value_ok(v.deferred->loaded) ? v.deferred->loaded : v;
}

Value record_at(Ctx *c, const Record *r, size_t position) {
    Value v = record_peek(r, position);
    if (v.kind != V_DEFERRED) return v;
    trace_disturb_capture(); /* whose inputs lack it */
    return v.deferred->loaded = v.deferred->load(c, v.deferred->state);
}

Value record_visit(Ctx *c, const Record *r, size_t position) {
    Value v = record_peek(r, position);
    if (v.kind != V_DEFERRED) return value_retain(v);
    trace_disturb_capture();
    return v.deferred->load(c, v.deferred->state);
}

Value *record_slot(Ctx *c, Record *r, size_t position) {
    Value v = record_at(c, r, position), *slot = &r->fields[position].value;
    if (!value_ok(v)) return NULL;
    value_replace(slot, value_retain(v));
    return slot;
}

Value record_copy(Ctx *c, const Record *r) {
    Value copy = record_new(c);
    for (size_t i = 0; value_ok(copy) && i < r->count; i++)
        if (!record_set(c, copy.record, r->fields[i].name, value_retain(r->fields[i].value)))
            value_replace(&copy, FAILURE);
    return copy;
}

void record_empty(Record *r) {
    for (size_t i = 0; i < r->count; i++) {
        value_release(string_value(r->fields[i].name));
        value_release(r->fields[i].value);
    }
    value_release(r->legend);
    mem_free(r->fields);
    mem_free(r->index);
}

Value value_deferred(Ctx *c, Value (*load)(Ctx *c, void *state), void (*drop)(void *state),
                     void *state) {
    Deferred *d = object_new(c, sizeof *d);
    if (!d) {
        drop(state);
        return FAILURE;
    }
    *d = (Deferred){d->object, FAILURE, load, drop, state};
    return (Value){.kind = V_DEFERRED, .deferred = d};
}

const void *deferred_state(Value v, Value (*load)(Ctx *c, void *state)) {
    return v.kind == V_DEFERRED && v.deferred->load == load ? v.deferred->state : NULL;
}

void deferred_empty(Deferred *d) {
    value_release(d->loaded);
    d->drop(d->state);
}
