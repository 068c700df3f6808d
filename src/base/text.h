/* text.h: a growing, NUL-terminated string. Start from (Text){0}. */
#pragma once

#include "base/context.h"

typedef struct {
    char *bytes; /* NULL until something is added */
    size_t length, capacity;
} Text;

bool text_add(Ctx *c, Text *text, const char *bytes, size_t length);
bool text_puts(Ctx *c, Text *text, const char *string);
bool text_printf(Ctx *c, Text *text, const char *format, ...) PRINTF_LIKE(3, 4);
void text_free(Text *text);
