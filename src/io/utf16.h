/* utf16.h: text as Windows tools save it. */
#pragma once

#include "io/input.h"

/* Heeds a byte-order mark: drops it, and makes `in` give UTF-8 if it says UTF-16. */
bool input_to_utf8(Ctx *c, Input *in);
