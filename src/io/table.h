/* table.h: delimited text as arrays. */
#pragma once

#include "io/format.h"

bool table_read(Ctx *c, Reading *reading, Item *item);
