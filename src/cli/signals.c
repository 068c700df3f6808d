#include "cli/signals.h"

#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "cli/repl/paste_mode.h"
#include "io/target.h"
#include "plan/cluster/stage.h"
#include "tensor/map_guard.h"

static atomic_bool survives_interrupts;

static void set_action(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler}; /* no SA_RESTART: a blocked read must end */
    sigaction(number, &action, NULL);
}

/* Any rank may be the one that is killed outright, so each removes what all are writing. */
static void abandon_files(void) {
    const char *joint = stage_unfinished_file();
    if (joint) unlink(joint);
    target_abandon();
}

static void die_by(int number) {
    abandon_files();
    paste_mode_end();
    set_action(number, SIG_DFL);
    raise(number);
}

void signals_die_interrupted(void) { die_by(SIGINT); }

/* It may come on any thread, within a kernel or BLAS, and then nothing can return. */
static void on_bus_error(int number, siginfo_t *info, void *context) {
    (void)context;
    const char *parts[] = {"tns: error: ", map_guard_name_at(info->si_addr),
                           " was cut short or became unreadable while in use\n"};
    if (!parts[1]) {
        die_by(number);
        return;
    }
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&reported)) pause();
    abandon_files();
    paste_mode_end();
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0) break;
    _exit(2);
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
    if (interrupt_request() && !survives_interrupts) signals_die_interrupted();
    set_action(SIGALRM, on_reminder);
    set_reminder(true);
}

/* A shell shields its background jobs from Ctrl-C, and nohup its command from a hang-up. */
static void handle_unless_ignored(int number, void (*handler)(int)) {
    struct sigaction inherited;
    if (sigaction(number, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
        set_action(number, handler);
}

void signals_install(void) {
    set_action(SIGPIPE, SIG_IGN);
    set_action(SIGXFSZ, SIG_IGN);
    handle_unless_ignored(SIGINT, on_interrupt);
    handle_unless_ignored(SIGTERM, die_by);
    handle_unless_ignored(SIGHUP, die_by);
    handle_unless_ignored(SIGQUIT, die_by);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}

void signals_survive_interrupts(void) { survives_interrupts = true; }

void signals_hold_interrupts(bool held) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGALRM);
    pthread_sigmask(held ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL);
}

bool signals_forget_interrupt(void) {
    set_reminder(false);
    if (!interrupt_pending()) return false;
    interrupt_at(0);
    return true;
}
