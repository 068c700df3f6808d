#include "base/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

#define WIPE "\r\x1b[K"

static const double PATIENCE = 1, PERIOD = 0.2; /* seconds */

static bool enabled;
static const Progress *showing;
static double last_drawn;

bool progress_enable(bool on) {
    bool before = enabled;
    enabled = on;
    return before;
}

Progress progress_begin(const char *what, double total) {
    return (Progress){what, total, enabled ? clock_seconds() : 0};
}

/* A background job must not draw over the prompt. */
static bool may_draw(void) {
    if (!isatty(STDERR_FILENO)) return false;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground <= 0 || foreground == getpgrp();
}

void progress_update(const Progress *progress, double done) {
    if (!enabled) return;
    double time = clock_seconds(), spent = time - progress->began;
    if (spent < PATIENCE || time - last_drawn < PERIOD) return;
    last_drawn = time;
    if (!may_draw()) return;
    fprintf(stderr, WIPE "tns: %s: ", progress->what);
    if (progress->total > 0 && done > 0) {
        fprintf(stderr, "%d%%, %.0f s left", (int)(100 * done / progress->total),
                spent * (progress->total - done) / done);
    } else {
        fprintf(stderr, "%s, %s/s", size_text(done).text, size_text(done / spent).text);
    }
    showing = progress;
}

void progress_end(const Progress *progress) {
    if (showing != progress) return;
    fputs(WIPE, stderr);
    showing = NULL;
}
