/* signals.h: turns signals into ordinary errors, so that every run cleans up after itself. */
#pragma once

#include <stdbool.h>

/* Ctrl-C raises the interrupt flag, and a second one that finds it still raised ends the process.
 * A closed pipe or a file that outgrows its limit makes the write fail. A fault in a mapped file
 * ends the process on the spot, with a message and status 2. */
void signals_install(void);

/* While the REPL waits for a line, no number of Ctrl-Cs ends the process. A Ctrl-C from before
 * the wait began or ended is forgotten. */
void signals_set_waiting(bool waiting);

/* Ends the process by SIGINT, which tells a shell to abandon the loop or script around it. */
void signals_die_interrupted(void);
