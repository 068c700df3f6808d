/* progress.h: one line on a terminal that says how far long work has come.
 * Nothing is shown for work that ends within a second. For the main thread only. */
#pragma once

#include "base/context.h"

typedef struct {
    const char *what; /* "reading" */
    double total;     /* in any unit; if it is 0, for unknown, progress counts bytes */
    double began;     /* seconds */
} Progress;

/* Gives the setting as it was. Even when on, it shows only if standard error is a terminal. */
bool progress_enable(bool on);

Progress progress_begin(const char *what, double total);
void progress_update(const Progress *progress, double done);

/* Wipes the line. Call it when the work ends, however it ends. */
void progress_end(const Progress *progress);
