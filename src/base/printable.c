#include "base/printable.h"

#include <string.h>

#include "base/utf8.h"

/* The length of the character at `s`, or 0 if it is a control code or not well formed. */
static size_t printable_length(const char *s, size_t available) {
    uint32_t code;
    size_t length = utf8_decode(s, available, &code);
    return is_control_code(code) ? 0 : length;
}

static bool add_escape(Ctx *c, Text *text, char byte) {
    static const char bytes[] = "\n\t\r\"\\", letters[] = "ntr\"\\";
    const char *known = byte ? strchr(bytes, byte) : NULL;
    return known ? text_printf(c, text, "\\%c", letters[known - bytes])
                 : text_printf(c, text, "\\x%02x", (unsigned char)byte);
}

bool text_add_printable(Ctx *c, Text *text, const char *bytes, size_t length, Printable how) {
    bool quoted = how == PRINTABLE_QUOTED;
    if (!text_add(c, text, "\"", quoted)) return false;
    size_t added = 0;
    for (size_t at = 0; at < length;) {
        char byte = bytes[at];
        size_t kept = printable_length(bytes + at, length - at);
        if (how == PRINTABLE_LINES && (byte == '\n' || byte == '\t')) kept = 1;
        if (quoted && (byte == '"' || byte == '\\')) kept = 0;
        at += kept;
        if (kept) continue;
        if (!text_add(c, text, bytes + added, at - added) || !add_escape(c, text, byte))
            return false;
        added = ++at;
    }
    return text_add(c, text, bytes + added, length - added) && text_add(c, text, "\"", quoted);
}

bool text_add_path(Ctx *c, Text *out, const char *path, const char *standard) {
    if (!strcmp(path, "-")) return text_puts(c, out, standard);
    return text_puts(c, out, "'") &&
           text_add_printable(c, out, path, strlen(path), PRINTABLE_LINE) && text_puts(c, out, "'");
}
