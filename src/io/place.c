#include "io/place.h"

#include <stdio.h>

#include "base/utf8.h"

static bool is_line_end(const char *at) {
    return (at[0] == '\n') | ((at[0] == '\r') & (at[1] != '\n'));
}

size_t count_line_ends(Bytes text) {
    enum { BLOCK = 240 }; /* a fixed count that a byte can hold, so that the loop vectorises */
    size_t count = 0;
    for (; bytes_size(text) > BLOCK; text.at += BLOCK) {
        uint8_t in_block = 0;
        for (int i = 0; i < BLOCK; i++) in_block += is_line_end(text.at + i);
        count += in_block;
    }
    for (; bytes_size(text) > 1; text.at++) count += is_line_end(text.at);
    return count + (text.at < text.end && ends_line(*text.at));
}

Place place_after(Place start, Bytes text) {
    Place end = {start.line + count_line_ends(text), 1};
    const char *at = text.end;
    for (; at > text.at && !ends_line(at[-1]); at--) end.column += !utf8_continues(at[-1]);
    if (at == text.at) end.column += start.column - 1;
    return end;
}

Excerpt place_text(Place place) {
    Excerpt shown;
    snprintf(shown.text, sizeof shown.text, "line %zu, column %zu", place.line, place.column);
    return shown;
}
