/* library.h: the functions of scripts/lib, as grammar/library.awk lists them at build time. */
#pragma once

#include "lang/builtin.h"

typedef struct {
    BuiltinDoc doc;
    const char *source;
    unsigned flags; /* as a Builtin's */
} LibraryFunction;

/* A table of thousands of pointers would have to be relocated at each start, so there is none. */
enum { LIBRARY_NAME_BYTES = 40 };
extern const char library_names[][LIBRARY_NAME_BYTES]; /* the last is empty */
LibraryFunction library_function(int index);
