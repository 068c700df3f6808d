/* editor.h: reads lines from the terminal, with editing, history and completion. */
#pragma once

#include "lang/interp.h"

typedef struct Editor Editor;

Editor *editor_open(Ctx *c, Interp *interp);
void editor_close(Editor *editor);

typedef enum {
    LINE_READ,
    LINE_CANCELLED, /* Ctrl-C */
    LINE_END,       /* Ctrl-D, or the terminal is gone */
} LineStatus;

/* Reads the line that follows the `earlier` ones of its entry, which may be none. *line ends in a
 * newline, and lasts until the next call. If it is recalled from history, it may hold more. */
LineStatus editor_read(Editor *editor, const Text *earlier, const char **line);

void editor_remember(Editor *editor, const char *entry);

/* Whether more has been pasted or typed ahead; whether that starts with an `else`. */
bool editor_has_more(const Editor *editor);
bool editor_sees_else(const Editor *editor);

/* Forgets it. */
void editor_discard(Editor *editor);
