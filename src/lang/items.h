/* items.h: between values and the trees that file formats read and write. */
#pragma once

#include "io/item.h"
#include "lang/value.h"

/* Takes the pending members out of `item`, to be read on first use; their errors then name `file`,
 * which is quoted already. */
Value value_from_item(Ctx *c, Item *item, const char *file);

/* That of a member that is still pending, or 0. */
uint64_t member_checksum(Value v);

/* Fills `item`, which the caller frees even on failure. Reads any member that is pending. */
bool value_to_item(Ctx *c, Value v, Item *item);

/* Whether the pending error is one that the name of a file would help to explain. */
bool error_concerns_file(const Ctx *c);
