/* foreign.h: files that people mistake for ours, known so that the error can say what they are. */
#pragma once

#include "io/bytes.h"

/* Refuses a file that starts as one of them does. */
bool check_not_foreign(Ctx *c, Bytes head);

/* The same for a zip archive, by the name of one of its members. */
bool check_member_not_foreign(Ctx *c, Bytes name);

bool has_foreign_suffix(const char *path);
