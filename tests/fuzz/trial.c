#include "trial.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/threads.h"
#include "plan/engine.h"

enum { LARGEST_SPOOL = 1 << 26 };

static int log_fd; /* standard error, which libFuzzer takes from the code under test */

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    log_fd = dup(STDERR_FILENO);
    threads_set_count(1); /* so that an input always takes the same path */
    sigset_t too_large;   /* blocked, since libFuzzer would replace SIG_IGN */
    sigemptyset(&too_large);
    sigaddset(&too_large, SIGXFSZ);
    require(!sigprocmask(SIG_BLOCK, &too_large, NULL) &&
                !setrlimit(RLIMIT_FSIZE, &(struct rlimit){LARGEST_SPOOL, LARGEST_SPOOL}),
            "the size of files can be limited");
    return 0;
}

void require(bool holds, const char *promise) {
    if (holds) return;
    dprintf(log_fd, "a promise is broken: %s\n", promise);
    abort();
}

void trial_begin(Trial *trial, Budget budget) {
    mem_set_limit(budget);
    *trial = (Trial){0};
    require(engine_start(&trial->c, NULL) && (trial->interp = interp_new(&trial->c)),
            "an interpreter starts");
    interp_session(trial->interp)->random.seeded = true;
}

ErrorKind trial_conclude(Trial *trial, bool ok) {
    ErrorKind kind = trial->c.error.kind;
    require(ok == (kind == ERR_NONE), "a step fails just if it leaves an error");
    if (!ok) interp_report(trial->interp, stderr);
    return kind;
}

void trial_end(Trial *trial) {
    interrupt_at(0);
    interp_free(trial->interp);
    engine_stop(&trial->c);
    require(!mem_live_blocks() && !buffer_live_bytes(), "nothing leaks");
}
