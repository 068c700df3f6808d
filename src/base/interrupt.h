/* interrupt.h: Ctrl-C as an ordinary error. A signal handler raises a flag; long work polls it. */
#pragma once

#include <stdatomic.h>

#include "base/context.h"

extern atomic_bool interrupt_flag;

/* Safe in a signal handler. True if the last request is still unanswered. */
static inline bool interrupt_request(void) { return atomic_exchange(&interrupt_flag, true); }

/* Safe on any thread; leaves the request standing. */
static inline bool interrupt_pending(void) {
    return atomic_load_explicit(&interrupt_flag, memory_order_relaxed);
}

/* Turns the request into an error. Always false. */
bool interrupt_answer(Ctx *c);

/* False, with an error, if an interrupt was pending. */
static inline bool keep_going(Ctx *c) { return !interrupt_pending() || interrupt_answer(c); }
