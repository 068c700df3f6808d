/* interrupt.h: Ctrl-C as an ordinary error. A signal handler makes a request; long work polls for
 * it. Tests can have one made at the nth poll, which costs other runs nothing. */
#pragma once

#include <stdatomic.h>

#include "base/context.h"

/* Which poll from now is the first to find a request: 1 while one stands, 0 for none. */
extern atomic_long interrupt_due;

/* 0 withdraws a request, made or yet to be made. */
static inline void interrupt_at(long nth) { atomic_store(&interrupt_due, nth); }

/* Safe in a signal handler. True if the last request is still unanswered. */
static inline bool interrupt_request(void) { return atomic_exchange(&interrupt_due, 1) == 1; }

__attribute__((cold)) bool interrupt_count_poll(void);

/* Safe on any thread; leaves the request standing. */
static inline bool interrupt_pending(void) {
    return atomic_load_explicit(&interrupt_due, memory_order_relaxed) && interrupt_count_poll();
}

/* Turns the request into an error. Always false. The background thread leaves the request standing,
 * for the program must stop too. */
bool interrupt_answer(Ctx *c);

/* False, with an error, if an interrupt was pending. */
static inline bool keep_going(Ctx *c) { return !interrupt_pending() || interrupt_answer(c); }
