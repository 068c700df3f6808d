/* builtin.h: how a built-in function is declared and called.
 * A built-in is one row in the table of its topic. Nothing is read until a program uses its name.
 *
 *     static Value reduce(Ctx *c, const Call *call) { ... call->args[1] ... call->builtin->data }
 *     const Builtin reduce_builtins[] = {
 *         {"sum", "a, axis=none, keepdims=false", reduce, PURE | MAPS, FOLD_SUM,
 *          "The sum of the elements.\n"
 *          "  > sum([1, 2])\n"
 *          "  3"},
 *         {0},
 *     };
 *
 * Functions written in tns, in scripts/lib, are built-ins too: all are PURE, and the public ones
 * MAPS, unless the line `#: takes records whole` comes just before. A definition starts a line
 * with `fn name(`, and the comment right above it is its help.
 * They see only built-ins, never a program's names, and raise errors with `error("...")`.
 *
 * A name that starts with `_` is private: only the library sees it.
 *
 * An error is reported at the user's own code, and its message gets the prefix "name: " of the
 * function that the user called, so messages should not name the function themselves. */
#pragma once

#include "lang/session.h"
#include "lang/value.h"

typedef struct Builtin Builtin;
typedef struct Interp Interp;

typedef struct {
    const Builtin *builtin;
    const Value *args; /* one for each parameter, defaults filled in; a `*rest` is a tuple */
    Session *session;
    Interp *interp;
} Call;

enum {
    PURE = 1 << 0, /* has no effect, so throwing its result away is an error */
    MAPS = 1 << 1, /* is called for each field of record arguments, and never sees a record. Given
                      a tuple of records, as in stack(inputs), it gets a tuple for each field */
    OWN_WORDS = 1 << 2, /* its errors get no prefix */
    READS = 1 << 3,     /* the clock or the files, so a trace cannot stand for it */
    WRITES = 1 << 4,    /* changes something other than values, and gives none */
};

struct Builtin {
    const char *name;
    /* As in a `fn`: "*shape, dtype=f64". Those after a `*rest` can only be given by name. */
    const char *parameters;
    Value (*run)(Ctx *c, const Call *call);
    unsigned flags;
    int data; /* for `run`, so that one function can serve many rows */
    const char *help;
};

/* Calls any function value, or a dtype, with positional arguments. */
Value call_function(Interp *interp, Value function, const Value *args, size_t count);

/* Calls the library's function of that name, which may be a private one. With an error pending it
 * fails at once, so an argument may be FAILURE. */
Value call_library(Interp *interp, const char *name, const Value *args, size_t count);

/* The built-in's name if `v` is one, else NULL: `int` and `float` also stand for dtypes. */
const char *builtin_name(Value v);

/* Visits every public built-in, of C and of the library, in the order of their tables and files.
 * The texts last only as long as the visit. Stops when `visit` gives false. */
typedef struct {
    const char *topic; /* the library file's name without .tns, or NULL for one written in C */
    const char *name, *parameters, *help;
} BuiltinDoc;
bool builtins_visit(Ctx *c, bool (*visit)(Ctx *c, void *state, const BuiltinDoc *doc), void *state);
