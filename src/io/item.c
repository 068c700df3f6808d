#include "io/item.h"

#include <stdlib.h>

#include "base/memory.h"

bool item_set_array(Item *item, Tensor *t) {
    if (!t) return false;
    item->kind = ITEM_ARRAY;
    item->array = t;
    return true;
}

Tensor *item_take_array(Item *item) {
    item->kind = ITEM_NONE;
    return item->array;
}

bool item_set_string(Ctx *c, Item *item, Bytes string) {
    item->kind = ITEM_STRING;
    return text_add_as_utf8(c, &item->string, string);
}

typedef struct {
    Pending pending;
    Error error;
} DeferredError;

static bool raise_error(Ctx *c, const Pending *self, const char *label, Item *item) {
    (void)label, (void)item;
    const Error *error = &((const DeferredError *)self)->error;
    refuse(c, error->kind, "%s", error->message);
    error_hint(c, "%s", error->hint);
    return false;
}

bool item_defer_error(Ctx *c, Item *item) {
    if (c->error.kind == ERR_MEMORY || c->error.kind == ERR_INTERRUPT) return false;
    DeferredError contents = {{.read = raise_error}, c->error};
    error_clear(c);
    DeferredError *deferred = mem_alloc(c, sizeof *deferred);
    if (!deferred) return false;
    *deferred = contents;
    item->kind = ITEM_PENDING;
    item->pending = &deferred->pending;
    return true;
}

Item *item_add(Ctx *c, Item *list) {
    if (!mem_reserve(c, &list->members, &list->capacity, list->count + 1, sizeof(Item)))
        return NULL;
    return memset(&list->members[list->count++], 0, sizeof(Item));
}

Item *item_add_named(Ctx *c, Item *record, Bytes name) {
    Item *member = item_add(c, record);
    return member && text_add_as_utf8(c, &member->name, name) ? member : NULL;
}

void item_unwrap(Item *item) {
    if (item->count != 1) return;
    Item *members = item->members;
    *item = members[0];
    mem_free(members);
}

static int compare_names(const void *left, const void *right) {
    const Bytes *a = left, *b = right;
    if (bytes_size(*a) != bytes_size(*b)) return bytes_size(*a) < bytes_size(*b) ? -1 : 1;
    return memcmp(a->at, b->at, bytes_size(*a));
}

bool item_check_names(Ctx *c, const Item *record, const char *noun) {
    Bytes *names = mem_zeroed(c, record->count, sizeof *names);
    if (!names) return false;
    for (size_t i = 0; i < record->count; i++) names[i] = text_bytes(&record->members[i].name);
    qsort(names, record->count, sizeof *names, compare_names);
    bool ok = true;
    for (size_t i = 1; ok && i < record->count; i++)
        if (!compare_names(&names[i - 1], &names[i]))
            ok = refuse(c, ERR_VALUE, "two %s are named %s", noun, excerpt(names[i]).text);
    mem_free(names);
    return ok;
}

static bool flatten(Ctx *c, Item *item, Text *path, bool top, Item *flat) {
    if (!item_has_members(item)) {
        Item *copy = item_add_named(c, flat, top ? LITERAL("arr_0") : text_bytes(path));
        if (!copy) return false;
        if (item->kind == ITEM_ARRAY) return item_set_array(copy, item_take_array(item));
        return refuse(c, ERR_TYPE, "%s is %s, and this format holds only arrays",
                      top ? "the value" : excerpt(text_bytes(path)).text, item_noun(item));
    }
    size_t length = path->length;
    for (size_t i = 0; i < item->count; i++) {
        Item *member = &item->members[i];
        path->length = length;
        bool named =
            text_add(c, path, ".", !top) &&
            (item->kind == ITEM_RECORD ? text_add(c, path, member->name.bytes, member->name.length)
                                       : text_printf(c, path, "%s%zu", top ? "arr_" : "", i));
        if (!named || !flatten(c, member, path, false, flat)) return false;
    }
    return true;
}

bool item_flatten(Ctx *c, Item *item, Item *flat) {
    Text path = {0};
    flat->kind = ITEM_RECORD;
    bool ok = flatten(c, item, &path, true, flat) && item_check_names(c, flat, "members");
    text_free(&path);
    return ok;
}

static bool unnest(Ctx *c, Item *record, Text *path, Item *flat) {
    size_t length = path->length;
    for (size_t i = 0; i < record->count; i++) {
        Item *member = &record->members[i];
        path->length = length;
        if (!text_add(c, path, member->name.bytes, member->name.length)) return false;
        if (member->kind == ITEM_RECORD) {
            if (!text_puts(c, path, ".") || !unnest(c, member, path, flat)) return false;
            continue;
        }
        Item *moved = item_add_named(c, flat, text_bytes(path));
        if (!moved) return false;
        Item emptied = {.name = member->name};
        member->name = moved->name;
        *moved = *member;
        *member = emptied;
    }
    return true;
}

bool item_unnest(Ctx *c, Item *record) {
    Text path = {0};
    Item flat = {.kind = ITEM_RECORD};
    bool ok = unnest(c, record, &path, &flat);
    text_free(&path);
    item_free(record);
    *record = flat;
    return ok && item_check_names(c, record, "columns");
}

const char *item_noun(const Item *item) {
    static const char *const nouns[] = {
        [ITEM_NONE] = "none",
        [ITEM_ARRAY] = "an array",
        [ITEM_STRING] = "a string",
        [ITEM_LIST] = "a tuple",
        [ITEM_RECORD] = "a record",
        [ITEM_PENDING] = "a member",
        [ITEM_SPARSE] = "a sparse matrix",
    };
    return nouns[item->kind];
}

void pending_free(Pending *pending) {
    buffer_release(pending->bytes);
    mem_free(pending);
}

void item_free(Item *item) {
    switch (item->kind) {
    case ITEM_NONE: break;
    case ITEM_ARRAY: tensor_release(item->array); break;
    case ITEM_STRING: text_free(&item->string); break;
    case ITEM_PENDING: pending_free(item->pending); break;
    case ITEM_LIST:
    case ITEM_RECORD:
    case ITEM_SPARSE:
        for (size_t i = 0; i < item->count; i++) item_free(&item->members[i]);
        mem_free(item->members);
        break;
    }
    text_free(&item->name);
    memset(item, 0, sizeof *item);
}
