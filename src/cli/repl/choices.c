#include "cli/repl/choices.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "tensor/layout.h"

enum { GUTTER = 2, ROWS_SPARED = 3 /* for the line before, the count and the line after */ };

bool choices_add(Ctx *c, Choices *choices, const char *text, size_t length) {
    if (!mem_reserve(c, &choices->items, &choices->capacity, choices->count + 1, sizeof(char *)))
        return false;
    char *copy = mem_copy_text(c, text, length);
    if (copy) choices->items[choices->count++] = copy;
    return copy != NULL;
}

bool choices_consider(Ctx *c, Choices *choices, const char *text, const char *suffix) {
    if (strncmp(text, choices->stem.bytes, choices->stem.length) != 0) return true;
    Text whole = {0};
    bool ok = text_printf(c, &whole, "%s%s", text, suffix) &&
              choices_add(c, choices, whole.bytes, whole.length);
    text_free(&whole);
    return ok;
}

static int alphabetically(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void choices_settle(Choices *choices) {
    if (!choices->count) return;
    qsort(choices->items, choices->count, sizeof(char *), alphabetically);
    size_t kept = 1;
    for (size_t i = 1; i < choices->count; i++) {
        if (!strcmp(choices->items[i], choices->items[kept - 1]))
            mem_free(choices->items[i]);
        else
            choices->items[kept++] = choices->items[i];
    }
    choices->count = kept;
}

bool choices_common(Ctx *c, const Choices *choices, Text *out) {
    const char *first = choices->items[0], *last = choices->items[choices->count - 1];
    size_t shared = 0;
    while (first[shared] && first[shared] == last[shared]) shared++;
    while (shared && utf8_continues(first[shared])) shared--;
    bool is_final = choices->count == 1 && !(shared && first[shared - 1] == '/');
    return text_printf(c, out, "%.*s%s", (int)shared, first, is_final ? choices->ending : "");
}

bool choices_list(Ctx *c, const Choices *choices, TerminalSize screen, Text *out) {
    size_t widest = 0, room = (size_t)screen.columns;
    for (size_t i = 0; i < choices->count; i++) {
        size_t width = terminal_string_width(choices->items[i] + choices->hidden);
        if (width > widest) widest = width;
    }
    int64_t columns = max_i64((int64_t)((room + GUTTER) / (widest + GUTTER)), 1);
    int64_t shown =
        min_i64((int64_t)choices->count, columns * max_i64(screen.rows - ROWS_SPARED, 1));
    int64_t rows = divide_up(shown, columns);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t i = row; i < shown; i += rows) {
            const char *item = choices->items[i] + choices->hidden;
            size_t length = terminal_text_fitting(item, strlen(item), room);
            int padding = (int)(widest + GUTTER - terminal_text_width(item, length));
            if (!text_add(c, out, item, length) ||
                !(i + rows < shown ? text_printf(c, out, "%*s", padding, "")
                                   : text_puts(c, out, "\n")))
                return false;
        }
    }
    size_t left = choices->count - (size_t)shown;
    return !left || text_printf(c, out, "... and %zu more\n", left);
}

void choices_free(Choices *choices) {
    for (size_t i = 0; i < choices->count; i++) mem_free(choices->items[i]);
    mem_free(choices->items);
}
