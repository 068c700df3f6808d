#include "base/printable.h"

#include <string.h>

#include "base/utf8.h"

/* The length of the character at `s`, or 0 if it is a control code or not well formed. */
static size_t printable_length(const unsigned char *s, size_t available) {
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    if (s[0] < 0x80) return s[0] >= ' ' && s[0] != 0x7f;
    if (s[0] < 0xc0 || s[0] > 0xf4) return 0;
    size_t length = s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : 4;
    uint32_t code = s[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (i == available || !utf8_continues((char)s[i])) return 0;
        code = code << 6 | (s[i] & 0x3fU);
    }
    return code >= least[length] && utf8_can_encode(code) ? length : 0;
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
        size_t kept = printable_length((const unsigned char *)bytes + at, length - at);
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
