/* keys.h: what the terminal sends, read ahead of the editor so that a paste is known for one.
 * A paste is what the terminal marks as such, or else several lines that arrive at once. All of it
 * is read before any is run, since between entries the terminal would echo it and cut long
 * lines. */
#pragma once

#include <wchar.h>

#include "cli/repl/libedit.h"

typedef struct {
    wchar_t code;
    bool pasted;
} Key;

typedef struct {
    int fd;
    Key *items;
    size_t taken, count, capacity;
} Keys;

/* Reads one character, as el_wgetc does: gives 1, or 0 at the end of input, or -1. */
typedef int KeySource(EditLine *line, wchar_t *code);

/* Gives the next key in the same manner, and asks `source` for more when there is none. */
int keys_take(Ctx *c, Keys *keys, KeySource *source, EditLine *line, wchar_t *code);

static inline bool keys_remain(const Keys *keys) { return keys->taken < keys->count; }

static inline bool keys_last_was_pasted(const Keys *keys) {
    return keys->taken && keys->items[keys->taken - 1].pasted;
}

/* Whether the keys that remain start with this word, blank lines and comments aside. */
bool keys_go_on_with(const Keys *keys, const wchar_t *word);

static inline void keys_discard(Keys *keys) { keys->taken = keys->count = 0; }
void keys_free(Keys *keys);
