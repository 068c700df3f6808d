/* history.h: past entries, and the file that keeps them. Each is appended to it under a lock before
 * it runs, so several REPLs share the file, and one that is killed loses nothing. Failing to keep
 * the file is no reason to stop. */
#pragma once

#include <limits.h>

#include "cli/repl/libedit.h"

typedef struct {
    History *entries;
    char path[PATH_MAX]; /* empty: there is no file */
} Past;

/* False if memory is short. */
bool past_open(Past *past);
void past_close(Past *past);

void past_add(Past *past, const char *entry);
