/* signals.h: turns signals into ordinary errors, so that every run cleans up after itself. */
#pragma once

#include <stdbool.h>

/* Ctrl-C raises the interrupt flag, and a second one that finds it still raised ends the process.
 * A closed pipe or a file that outgrows its limit makes the write fail. A fault in a mapped file
 * ends the process on the spot, with a message and status 2. */
void signals_install(void);

/* From now on no number of Ctrl-Cs ends the process, which holds a user's variables. */
void signals_survive_interrupts(void);

/* Keeps Ctrl-C waiting meanwhile. It would end a write to the terminal, and lose the message. */
void signals_hold_interrupts(bool held);

/* Withdraws a Ctrl-C that nothing has answered, and says whether there was one. */
bool signals_forget_interrupt(void);

/* Ends the process by SIGINT, which tells a shell to abandon the loop or script around it. */
void signals_die_interrupted(void);
