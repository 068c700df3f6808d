#include "base/wrap.h"

#include <string.h>

#include "base/terminal.h"

static bool add_wrapped_line(Ctx *c, Text *out, const char *at, size_t width, size_t hang) {
    size_t margin = strspn(at, " ") + hang;
    if (margin > width / 2) margin = width / 2;
    for (size_t column = 0; *at && *at != '\n';) {
        size_t gap = strspn(at, " "), length = strcspn(at + gap, " \n");
        size_t word = terminal_text_width(at + gap, length);
        if (column && column + gap + word > width) {
            column = margin + word > width ? 0 : margin;
            if (length && !text_printf(c, out, "\n%*s", (int)column, "")) return false;
            at += gap;
            gap = 0;
        }
        if (!text_add(c, out, at, gap + length)) return false;
        column += gap + word;
        at += gap + length;
    }
    return true;
}

bool text_add_wrapped(Ctx *c, Text *out, const char *text, size_t width, size_t hang) {
    for (;; text++) {
        if (!add_wrapped_line(c, out, text, width, hang)) return false;
        if (!(text = strchr(text, '\n'))) return true;
        if (!text_puts(c, out, "\n")) return false;
    }
}

bool text_add_clipped(Ctx *c, Text *out, const char *line, size_t width) {
    static const char dots[] = "...";
    size_t length = strlen(line), room = width > strlen(dots) ? width - strlen(dots) : 0;
    if (terminal_text_width(line, length) <= width) return text_puts(c, out, line);
    return text_add(c, out, line, terminal_text_fitting(line, length, room)) &&
           text_puts(c, out, dots);
}

size_t widest_line(const char *text) {
    size_t widest = 0;
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        size_t width = terminal_text_width(text, length = strcspn(text, "\n"));
        if (width > widest) widest = width;
    }
    return widest;
}
