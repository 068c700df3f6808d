#include "base/background.h"

#include "base/memory.h"
#include "base/threads.h"

bool background_exists;
_Thread_local bool in_background;

static struct {
    pthread_t thread;
    void (*run)(void *state);
} background;

static void *enter(void *state) {
    in_background = true;
    background.run(state);
    return NULL;
}

bool background_start(void (*run)(void *), void *state) {
    (void)mem_limit(), (void)threads_count(); /* each is found out on first use */
    background.run = run;
    background_exists = true;
    if (thread_start(&background.thread, enter, state)) return true;
    return background_exists = false;
}

void background_join(void) {
    pthread_join(background.thread, NULL);
    background_exists = false;
}
