/* results.h: where a program's results go, and in what form.
 * Standard output gets each result at once. What goes there first, text or binary, settles the form
 * of the rest. A file is replaced only at the end, so that a failure leaves the old one whole. */
#pragma once

#include "cli/options.h"
#include "lang/files.h"

typedef struct {
    Session *session;
    const char *path;   /* NULL: standard output */
    const char *format; /* NULL: the suffix or the value decides */
    size_t count;
    bool wrote_archive;
    bool more_may_follow;
    Writer *writer; /* of a file that takes results as they come; or else */
    Value kept;     /* they wait here */
    bool testing, test_failed;
} Results;

/* Refuses a destination that cannot work, before any time is spent. Free it even then. */
bool results_open(Ctx *c, Results *results, const Options *options, Session *session);

/* Takes `v`. A none is no result. */
bool results_add(Ctx *c, Results *results, Value v);

/* Replaces the file. A file or a picture with no result is an error. */
bool results_finish(Ctx *c, Results *results);

bool results_are_png(const Results *results);

void results_free(Ctx *c, Results *results);
