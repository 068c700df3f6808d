#include "base/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"

#define WIPE "\r\x1b[K"

static const double PATIENCE = 1, PERIOD = 0.2; /* seconds */

static bool enabled, showing;
static double last_drawn;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

bool progress_enable(bool on) {
    bool before = enabled;
    enabled = on;
    return before;
}

Progress progress_begin(const char *what, double total) {
    return (Progress){what, total, enabled ? now() : 0};
}

/* A background job must not draw over the prompt. */
static bool may_draw(void) {
    if (!isatty(STDERR_FILENO)) return false;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground <= 0 || foreground == getpgrp();
}

void progress_update(const Progress *progress, double done) {
    if (!enabled) return;
    double time = now(), spent = time - progress->began;
    if (spent < PATIENCE || time - last_drawn < PERIOD) return;
    last_drawn = time;
    if (!may_draw()) return;
    char share[64] = "";
    if (progress->total > 0)
        snprintf(share, sizeof share, " of %s (%d%%)", size_text(progress->total).text,
                 (int)(100 * done / progress->total));
    fprintf(stderr, WIPE "tns: %s: %s%s, %s/s", progress->what, size_text(done).text, share,
            size_text(done / spent).text);
    showing = true;
}

void progress_end(void) {
    if (showing) fputs(WIPE, stderr);
    showing = false;
}
