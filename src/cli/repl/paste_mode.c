#include "cli/repl/paste_mode.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/terminal.h"

static volatile sig_atomic_t is_on;

static void set_mode(bool on) {
    const char *request = on ? "\033[?2004h" : "\033[?2004l";
    is_on = write(STDOUT_FILENO, request, strlen(request)) > 0 && on;
}

void paste_mode_end(void) {
    if (is_on) set_mode(false);
}

static void on_suspend(int number) {
    int saved = errno;
    struct sigaction own;
    paste_mode_end();
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &own);
    raise(number);
    sigaction(number, &own, NULL);
    set_mode(true);
    errno = saved;
}

void paste_mode_begin(void) {
    if (!terminal_has_escapes(STDOUT_FILENO) || atexit(paste_mode_end) != 0) return;
    struct sigaction inherited;
    struct sigaction own = {.sa_handler = on_suspend, .sa_flags = SA_RESTART | SA_NODEFER};
    if (sigaction(SIGTSTP, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
        sigaction(SIGTSTP, &own, NULL);
    set_mode(true);
}
