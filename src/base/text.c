#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static bool make_room(Ctx *c, Text *text, size_t extra) {
    return mem_reserve(c, &text->bytes, &text->capacity, text->length + extra + 1, 1);
}

bool text_add(Ctx *c, Text *text, const char *bytes, size_t length) {
    if (!make_room(c, text, length)) return false;
    if (length) memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
    return true;
}

bool text_puts(Ctx *c, Text *text, const char *string) {
    return text_add(c, text, string, strlen(string));
}

bool text_printf(Ctx *c, Text *text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (length < 0) return refuse(c, ERR_LIMIT, "the text is too long to format");
    if (!make_room(c, text, (size_t)length)) return false;
    va_start(args, format);
    vsnprintf(text->bytes + text->length, (size_t)length + 1, format, args);
    va_end(args);
    text->length += (size_t)length;
    return true;
}

void text_free(Text *text) {
    mem_free(text->bytes);
    *text = (Text){0};
}
