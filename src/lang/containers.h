/* containers.h: what value.c needs from tuple.c and record.c. */
#pragma once

#include "lang/value.h"

/* These release what an object holds, but not the object. */
void tuple_empty(Tuple *t);
void record_empty(Record *r);
void deferred_empty(struct Deferred *d);

/* No items, and room for `capacity`. Unlike tuple_new, it takes no time however long that is. */
Value tuple_with_room(Ctx *c, size_t capacity);

/* Whether nothing else can see the tuple's items. If so, it now owns them. */
bool tuple_take_over(Tuple *t);

Value record_copy(Ctx *c, const Record *r);
