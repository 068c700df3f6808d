/* terminal.h: what text for people may assume about where it is shown. Nothing is remembered, so
 * the answers follow a window that is resized. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    int columns, rows;
} TerminalSize;

/* As isatty, except for a standard output that has been said to lead elsewhere. */
bool terminal_is_on(int fd);
void terminal_deny_output(void);

/* COLUMNS and LINES where they are set, else the size of the terminal on `fd`, else 80 by 24. */
TerminalSize terminal_size(int fd);

/* Whether `fd` is a terminal that obeys escape sequences: TERM is set, and is not "dumb". */
bool terminal_has_escapes(int fd);

/* The same, unless NO_COLOR is set and not empty. */
bool terminal_wants_color(int fd);

/* Whether the locale that the environment names is in UTF-8. */
bool terminal_wants_utf8(void);

/* The columns that a line of UTF-8 takes: two for a wide character, and none for a combining one
 * or for a sequence that sets a colour. */
size_t terminal_text_width(const char *bytes, size_t length);
size_t terminal_string_width(const char *string);

/* The bytes in the longest start of the line that takes at most so many columns. */
size_t terminal_text_fitting(const char *bytes, size_t length, size_t columns);
