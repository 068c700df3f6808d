/* session.h: the state that the command line sets up and that built-ins read and change. */
#pragma once

#include <stdio.h>

#include "base/context.h"

typedef struct {
    bool seeded; /* if not, the first use picks a seed */
    uint64_t seed, counter;
    /* Unless NULL, a traced u64 zero that is added to the counter, so that vmap and compile can
     * move a function's draws along the stream. */
    struct Tensor *shift;
} Random;

typedef struct {
    struct Interp *interp;
    FILE *out;           /* where `print` writes: standard output at first */
    bool printed;        /* whether it has written anything */
    bool quiet;          /* no notes */
    bool slurp;          /* every array of an input is wanted */
    bool columns;        /* an input of delimited text is a record of its columns */
    bool interactive;    /* variables outlive an error */
    int exit_status;     /* of the `exit` that raised ERR_EXIT */
    struct Check *check; /* NULL unless the program is only being checked */
    Span picture_at;     /* the last statement, if its value is to be written as PNG */
    Random random;
} Session;

/* Writes "tns: note: ..." on standard error, unless the session is quiet. */
void session_note(const Session *session, const char *format, ...) PRINTF_LIKE(2, 3);
