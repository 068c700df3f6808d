/* mapping.h: applies a function to each field of records, through nested records and tuples.
 * Records pair by name and tuples by position; any other operand goes to every field. */
#pragma once

#include "lang/builtin.h"

typedef struct {
    Interp *interp;
    const char *name; /* of the function or operator, for messages */
    size_t count;     /* of operands */
    Value (*leaf)(Interp *interp, const void *state, const Value *operands);
    const void *state;
} Mapping;

/* What becomes of an operand that is itself a tuple. */
typedef enum {
    MAP_OPERANDS,  /* it goes to every field */
    MAP_ARGUMENTS, /* likewise, unless it holds records: then each field gets a tuple of its own */
    MAP_TREES,     /* it is mapped over */
} MapStyle;

bool has_records(const Value *operands, size_t count, MapStyle style);

Value map_records(const Mapping *mapping, const Value *operands, MapStyle style);
