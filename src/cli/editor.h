/* editor.h: reads lines from the terminal, with editing, history and completion of names.
 * libedit is opened here, on first use, so that one-liners do not pay for loading it. */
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

/* *line ends in a newline, and lasts until the next call. */
LineStatus editor_read(Editor *editor, const char *prompt, const char **line);
