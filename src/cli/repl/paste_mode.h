/* paste_mode.h: has the terminal put marks around what is pasted. The shell must not inherit that,
 * so it is undone when the process ends or is suspended. */
#pragma once

#define PASTE_START L"\033[200~"
#define PASTE_END L"\033[201~"

/* Does nothing unless standard output is a terminal that would understand. */
void paste_mode_begin(void);

/* Safe in a signal handler. */
void paste_mode_end(void);
