/* library.h: the functions of scripts/lib, as grammar/library.awk lists them at build time. */
#pragma once

#include "lang/builtin.h"

typedef struct {
    BuiltinDoc doc;
    const char *source;
    unsigned flags; /* as a Builtin's */
} LibraryFunction;

/* Ends with one that has no source. */
extern const LibraryFunction library[];
