#include "cli/repl/keys.h"

#include <poll.h>
#include <wctype.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "cli/repl/paste_mode.h"

/* A terminal hands over a long paste in pieces, with gaps between them. */
enum { LONG_BURST = 256, GAP_MILLISECONDS = 50, MARKED_GAP_MILLISECONDS = 2000 };

static bool ends_line(wchar_t code) { return code == L'\n' || code == L'\r'; }

static bool stands_at(const Keys *keys, size_t at, const wchar_t *text) {
    while (*text && at < keys->count && keys->items[at].code == *text) at++, text++;
    return !*text;
}

/* Drops `mark` if the keys end with it. */
static bool drop_mark(Keys *keys, const wchar_t *mark) {
    size_t length = wcslen(mark);
    if (keys->count < length || !stands_at(keys, keys->count - length, mark)) return false;
    keys->count -= length;
    return true;
}

static bool more_comes(const Keys *keys, bool within_marks) {
    int patience = within_marks                ? MARKED_GAP_MILLISECONDS
                   : keys->count >= LONG_BURST ? GAP_MILLISECONDS
                                               : 0;
    struct pollfd terminal = {.fd = keys->fd, .events = POLLIN};
    return poll(&terminal, 1, patience) > 0 && terminal.revents == POLLIN;
}

static void notice_unmarked_paste(Keys *keys) {
    bool several_lines = false;
    for (size_t i = 1; i < keys->count; i++) several_lines |= ends_line(keys->items[i - 1].code);
    for (size_t i = 0; several_lines && i < keys->count; i++)
        keys->items[i].pasted |= keys->items[i].code == L'\t';
}

static int read_burst(Ctx *c, Keys *keys, KeySource *source, EditLine *line) {
    bool within_marks = false;
    keys_discard(keys);
    do {
        wchar_t code;
        int got = source(line, &code);
        if (got == 0 && keys->count) break;
        if (got <= 0) return got;
        if (!mem_reserve(c, &keys->items, &keys->capacity, keys->count + 1, sizeof(Key))) return -1;
        keys->items[keys->count++] = (Key){code, within_marks};
        if (drop_mark(keys, PASTE_START)) within_marks = true;
        if (drop_mark(keys, PASTE_END)) within_marks = false;
    } while (more_comes(keys, within_marks));
    notice_unmarked_paste(keys);
    return 1;
}

/* In a paste, a control code is no command to the editor. */
static bool is_ignored(Key key) {
    return key.pasted && is_control_code((uint32_t)key.code) && key.code != L'\t' &&
           !ends_line(key.code);
}

int keys_take(Ctx *c, Keys *keys, KeySource *source, EditLine *line, wchar_t *code) {
    for (;;) {
        while (keys_remain(keys)) {
            Key key = keys->items[keys->taken++];
            *code = key.code;
            if (!is_ignored(key)) return 1;
        }
        int got = read_burst(c, keys, source, line);
        if (got > 0) continue;
        keys_discard(keys);
        return got;
    }
}

bool keys_go_on_with(const Keys *keys, const wchar_t *word) {
    size_t at = keys->taken;
    for (bool in_comment = false; at < keys->count; at++) {
        wchar_t code = keys->items[at].code;
        in_comment = code == L'#' || (in_comment && !ends_line(code));
        if (!in_comment && !iswspace((wint_t)code)) break;
    }
    size_t end = at + wcslen(word);
    wchar_t after = end < keys->count ? keys->items[end].code : L' ';
    return stands_at(keys, at, word) && after != L'_' && !iswalnum((wint_t)after);
}

void keys_free(Keys *keys) { mem_free(keys->items); }
