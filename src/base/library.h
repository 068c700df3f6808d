/* library.h: fills a table of function pointers from a shared library. */
#pragma once

#include "base/context.h"

/* Opens the first of `paths` that loads, and stores the address of each of `names` in turn in
 * `table`, a struct of function pointers. Both lists end with NULL. Gives the library, which stays
 * open for good; or NULL, with an error that names what is missing. */
void *library_load(Ctx *c, const char *const *paths, const char *const *names, void *table);
