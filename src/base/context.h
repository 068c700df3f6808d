/* context.h: how every fallible function reports failure.
 * A function that fails returns NULL or false and leaves the cause in the context. The first
 * error wins, so callers only unwind. Only the top level prints. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* A stretch of program text, in bytes. The engine carries spans and never looks inside. */
typedef struct {
    uint32_t source; /* 0: no place in any program */
    uint32_t start, end;
    uint32_t focus; /* where the caret goes */
} Span;

typedef enum {
    ERR_NONE,
    ERR_SYNTAX,
    ERR_NAME,
    ERR_TYPE,
    ERR_SHAPE,
    ERR_INDEX,
    ERR_VALUE,
    ERR_IO,
    ERR_INPUT, /* a fault in a file that is read late; the message names the file */
    ERR_MEMORY,
    ERR_DEVICE,
    ERR_LIMIT,
    ERR_INTERRUPT,
    ERR_CLOSED_PIPE, /* ends the run silently */
    ERR_UNKNOWN,     /* a check has been asked for elements: see plan/guess.h */
    ERR_ASSERT,
    ERR_EXIT, /* not a fault: the program asked to stop */
} ErrorKind;

typedef struct {
    ErrorKind kind;
    Span span;
    char message[1024];
    char hint[256];
} Error;

typedef struct {
    Span here; /* the user's code being run: new errors and new graph nodes take it */
    Error error;
    struct Engine *engine;
    struct Profile *profile; /* NULL unless the run is being profiled */
    struct Guesses *guesses; /* NULL unless the program is only being checked */
} Ctx;

/* Records an error at c->here unless one is pending. Gives NULL, to be returned as is. */
void *fail(Ctx *c, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3, 4);

/* The same, giving false. */
bool refuse(Ctx *c, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3, 4);

/* Amend the pending error: a remedy, unless it has one; text before its message. */
void error_hint(Ctx *c, const char *format, ...) PRINTF_LIKE(2, 3);
void error_prefix(Ctx *c, const char *format, ...) PRINTF_LIKE(2, 3);

void error_clear(Ctx *c);

static inline bool failed(const Ctx *c) { return c->error.kind != ERR_NONE; }
