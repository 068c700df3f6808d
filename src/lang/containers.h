/* containers.h: what value.c needs from tuple.c and record.c. */
#pragma once

#include "lang/value.h"

/* These release what an object holds, but not the object. */
void tuple_empty(Tuple *t);
void record_empty(Record *r);
void deferred_empty(struct Deferred *d);

/* Whether nothing else can see the tuple's items. If so, it now owns them. */
bool tuple_take_over(Tuple *t);

Value record_copy(Ctx *c, const Record *r);
