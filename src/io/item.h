/* item.h: what a file holds, as a tree of arrays. Readers build one and writers walk one.
 * An item owns all that it points to. (Item){0} is a none, and so is an item that has been freed.
 * A function that fails while filling an item leaves it fit to be freed by the caller. */
#pragma once

#include "io/bytes.h"
#include "tensor/tensor.h"

typedef struct Item Item;

/* A member that is read when it is first used. It heads a block from mem_alloc. */
typedef struct Pending {
    bool (*read)(Ctx *c, const struct Pending *self, const char *label, Item *item);
    Buffer *bytes;     /* its part of the file, if it needs one */
    uint64_t checksum; /* of its contents, if the file gives one; else 0 */
} Pending;

typedef enum {
    ITEM_NONE,
    ITEM_ARRAY,
    ITEM_STRING,
    ITEM_LIST,
    ITEM_RECORD,
    ITEM_SPARSE, /* has the members that SciPy gives a matrix. Only all of an .npz file is one */
    ITEM_PENDING,
} ItemKind;

struct Item {
    ItemKind kind;
    Text name; /* of a member of a record */
    union {
        struct {
            Item *members;
            size_t count, capacity;
        };
        Tensor *array;
        Text string;
        Pending *pending; /* only in a record that has been read */
    };
};

static inline bool item_has_members(const Item *item) {
    return item->kind == ITEM_LIST || item->kind == ITEM_RECORD || item->kind == ITEM_SPARSE;
}

/* These fill a none, keeping its name. The first takes `t`, and fails if it is NULL. */
bool item_set_array(Item *item, Tensor *t);
bool item_set_string(Ctx *c, Item *item, Bytes string);

/* Makes an array a none, and gives the tensor. */
Tensor *item_take_array(Item *item);

/* Moves the pending error, unless it is a lack of memory or an interrupt, into a member of a
 * record, which raises it when it is used: one odd member must not block the rest. */
bool item_defer_error(Ctx *c, Item *item);

/* Adds a none to a list or a record. The pointer lasts until the next one is added. */
Item *item_add(Ctx *c, Item *list);
Item *item_add_named(Ctx *c, Item *record, Bytes name);

/* Makes `item`, a list, its only member if it has just one. */
void item_unwrap(Item *item);

/* Refuses a record in which a name occurs twice. `noun` is what its members are called. */
bool item_check_names(Ctx *c, const Item *record, const char *noun);

/* Moves the arrays in `item`, which may hold nothing else, to the record `flat`. Nested names are
 * joined by dots, members of lists are numbered, and what has no name is called arr_0, arr_1 and so
 * on. */
bool item_flatten(Ctx *c, Item *item, Item *flat);

/* Replaces the records within a record by their members, with names joined by dots. */
bool item_unnest(Ctx *c, Item *record);

const char *item_noun(const Item *item); /* "a record" */

void item_free(Item *item);
void pending_free(Pending *pending);
