#include "cli/signals.h"

#include <signal.h>
#include <sys/time.h>

#include "base/interrupt.h"

static atomic_bool repl_is_waiting;

static void set_action(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler}; /* no SA_RESTART: a blocked read must end */
    sigaction(number, &action, NULL);
}

void signals_die_interrupted(void) {
    set_action(SIGINT, SIG_DFL);
    raise(SIGINT);
}

/* A signal ends a read only if it comes during the read. One that comes just before would be slept
 * through, so a timer goes on signalling until the interrupt has been answered. */
static void set_reminder(bool on) {
    struct timeval period = {.tv_usec = on ? 20000 : 0};
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

static void on_reminder(int number) {
    (void)number;
    if (!interrupt_pending()) set_reminder(false);
}

static void on_interrupt(int number) {
    (void)number;
    if (interrupt_request() && !repl_is_waiting) signals_die_interrupted();
    set_action(SIGALRM, on_reminder);
    set_reminder(true);
}

void signals_install(void) {
    set_action(SIGPIPE, SIG_IGN);
    set_action(SIGXFSZ, SIG_IGN);
    struct sigaction inherited; /* a shell shields its background jobs from Ctrl-C */
    if (sigaction(SIGINT, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
        set_action(SIGINT, on_interrupt);
}

void signals_set_waiting(bool waiting) {
    set_reminder(false);
    interrupt_at(0);
    repl_is_waiting = waiting;
}
