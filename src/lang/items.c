#include "lang/items.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "lang/arrays.h"
#include "lang/sparse.h"
#include "tensor/map_guard.h"

typedef struct {
    Pending *pending;
    Text label; /* "'w' in 'model.npz'" */
} Member;

bool error_concerns_file(const Ctx *c) {
    ErrorKind kind = c->error.kind;
    return kind != ERR_INTERRUPT && kind != ERR_CLOSED_PIPE && kind != ERR_INDEX &&
           kind != ERR_INPUT && kind != ERR_DEVICE;
}

static Value load_member(Ctx *c, void *state) {
    const Member *member = state;
    if (!map_guard_admit(c, member->pending->bytes)) return FAILURE;
    Item item = {0};
    bool ok = member->pending->read(c, member->pending, member->label.bytes, &item);
    Value v = ok ? value_from_item(c, &item, member->label.bytes) : FAILURE;
    if (!ok && error_concerns_file(c)) error_prefix(c, "cannot read %s: ", member->label.bytes);
    item_free(&item);
    return v;
}

uint64_t member_checksum(Value v) {
    const Member *member = deferred_state(v, load_member);
    return member ? member->pending->checksum : 0;
}

static void drop_member(void *state) {
    Member *member = state;
    if (member->pending) pending_free(member->pending);
    text_free(&member->label);
    mem_free(member);
}

static Value defer(Ctx *c, Item *item, const char *file) {
    Member *member = mem_zeroed(c, 1, sizeof *member);
    if (!member) return FAILURE;
    member->pending = item->pending;
    item->kind = ITEM_NONE;
    if (text_printf(c, &member->label, "%s in %s", excerpt(text_bytes(&item->name)).text, file))
        return value_deferred(c, load_member, drop_member, member);
    drop_member(member);
    return FAILURE;
}

static Value collection_from_item(Ctx *c, Item *item, const char *file) {
    Value v = item->kind == ITEM_LIST ? tuple_new(c, 0) : record_new(c);
    for (size_t i = 0; value_ok(v) && i < item->count; i++) {
        Bytes name = text_bytes(&item->members[i].name);
        Value member = keep_going(c) ? value_from_item(c, &item->members[i], file) : FAILURE;
        if (!(v.kind == V_TUPLE ? tuple_push(c, v.tuple, member)
                                : record_put(c, v.record, name.at, bytes_size(name), member)))
            value_replace(&v, FAILURE);
    }
    return v;
}

Value value_from_item(Ctx *c, Item *item, const char *file) {
    switch (item->kind) {
    case ITEM_ARRAY: return value_array(c, tensor_retain(item->array));
    case ITEM_STRING: return value_string(c, text_bytes(&item->string).at, item->string.length);
    case ITEM_LIST:
    case ITEM_RECORD:
    case ITEM_SPARSE: return collection_from_item(c, item, file);
    case ITEM_PENDING: return defer(c, item, file);
    case ITEM_NONE: break;
    }
    return NONE;
}

static Bytes string_bytes(const String *s) { return bytes_at(s->bytes, s->length); }

static bool record_to_item(Ctx *c, const Record *record, Item *item) {
    item->kind = ITEM_RECORD;
    for (size_t i = 0; i < record->count; i++) {
        Item *member = item_add_named(c, item, string_bytes(record->fields[i].name));
        if (!member || !value_to_item(c, record_at(c, record, i), member)) return false;
    }
    return true;
}

static bool tuple_to_item(Ctx *c, const Tuple *tuple, Item *item) {
    item->kind = ITEM_LIST;
    for (size_t i = 0; i < tuple->count; i++) {
        Item *member = item_add(c, item);
        if (!member || !value_to_item(c, tuple->items[i], member)) return false;
    }
    return true;
}

bool value_to_item(Ctx *c, Value v, Item *item) {
    if (!value_ok(v) || !keep_going(c)) return false;
    if (value_is_numeric(v)) return item_set_array(item, value_to_tensor(c, v));
    switch (v.kind) {
    case V_NONE: return true;
    case V_STRING: return item_set_string(c, item, string_bytes(v.string));
    case V_DTYPE: return item_set_string(c, item, bytes_of(dtype_name(v.dtype)));
    case V_TUPLE: return tuple_to_item(c, v.tuple, item);
    case V_RECORD: return record_to_item(c, v.record, item);
    case V_SPARSE:
        refuse(c, ERR_TYPE, "a sparse matrix can be saved only alone, in an .npz file of its own");
        hint_at_dense(c, v);
        return false;
    default: return refuse(c, ERR_TYPE, "a file cannot hold a %s", value_type(v).text);
    }
}
