/* check.h: all that a unit test needs. Call CHECK, and end main with `return check_report();`. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "base/context.h"

/* A sanitizer makes a test ten or thirty times as slow, so long ones then take one case in so many.
 */
#ifndef THINNING
#define THINNING 1
#endif

static long checks_passed, checks_failed;

PRINTF_LIKE(3, 4) static inline bool check_fail(const char *file, int line, const char *why, ...) {
    enum { MOST_SHOWN = 50 };
    if (++checks_failed > MOST_SHOWN) return false;
    va_list args;
    va_start(args, why);
    printf("%s:%d: ", file, line);
    vprintf(why, args);
    putchar('\n');
    va_end(args);
    return false;
}

static inline bool check_pass(void) {
    checks_passed++;
    return true;
}

/* CHECK(condition, format, ...) gives the condition. The message is built only on failure. */
#define CHECK(condition, ...) \
    ((condition) ? check_pass() : check_fail(__FILE__, __LINE__, __VA_ARGS__))

static inline int check_report(void) {
    printf("%ld passed, %ld failed\n", checks_passed, checks_failed);
    return checks_failed > 0;
}
