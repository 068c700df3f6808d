/* choices.h: the texts that could replace what is being typed. Start from (Choices){0}. */
#pragma once

#include "base/terminal.h"
#include "base/text.h"
#include "syntax/ast.h"

typedef struct {
    Chars stem;     /* the end of the typed text, which a choice replaces */
    size_t hidden;  /* bytes at the start of every choice that a list leaves out */
    char ending[4]; /* follows a choice that is the only one, unless that is a directory */
    char **items;
    size_t count, capacity;
} Choices;

bool choices_add(Ctx *c, Choices *choices, const char *text, size_t length);

/* Adds `text` and `suffix` as one, if `text` starts with the stem. */
bool choices_consider(Ctx *c, Choices *choices, const char *text, const char *suffix);

/* Sorts them, and drops repeats. */
void choices_settle(Choices *choices);

/* These need one choice at least. The first adds what they all start with; the second adds lines
 * that list as many as fit the screen. */
bool choices_common(Ctx *c, const Choices *choices, Text *out);
bool choices_list(Ctx *c, const Choices *choices, TerminalSize screen, Text *out);

void choices_free(Choices *choices);
