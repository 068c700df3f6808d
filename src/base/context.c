#include "base/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PRINTF_LIKE(3, 0) static void record(Ctx *c, ErrorKind kind, const char *format, va_list args) {
    if (failed(c)) return;
    c->error.kind = kind;
    c->error.span = c->here;
    c->error.hint[0] = '\0';
    vsnprintf(c->error.message, sizeof c->error.message, format, args);
}

void *fail(Ctx *c, ErrorKind kind, const char *format, ...) {
    va_list args;
    va_start(args, format);
    record(c, kind, format, args);
    va_end(args);
    return NULL;
}

bool refuse(Ctx *c, ErrorKind kind, const char *format, ...) {
    va_list args;
    va_start(args, format);
    record(c, kind, format, args);
    va_end(args);
    return false;
}

void error_hint(Ctx *c, const char *format, ...) {
    if (c->error.hint[0]) return;
    va_list args;
    va_start(args, format);
    vsnprintf(c->error.hint, sizeof c->error.hint, format, args);
    va_end(args);
}

void error_prefix(Ctx *c, const char *format, ...) {
    char joined[sizeof c->error.message];
    va_list args;
    va_start(args, format);
    vsnprintf(joined, sizeof joined, format, args);
    va_end(args);
    size_t used = strlen(joined);
    size_t kept = strnlen(c->error.message, sizeof joined - 1 - used);
    memmove(c->error.message + used, c->error.message, kept);
    memcpy(c->error.message, joined, used);
    c->error.message[used + kept] = '\0';
}

void error_clear(Ctx *c) {
    c->error.kind = ERR_NONE;
    c->error.message[0] = c->error.hint[0] = '\0';
}
