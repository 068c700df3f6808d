/* fault.h: the two faults that a test can have strike at the nth chance. */
#pragma once

#include "base/interrupt.h"
#include "base/memory.h"

typedef struct {
    const char *chance;
    ErrorKind kind;
    void (*strike_at)(long nth); /* 0 calls it off */
    bool (*has_struck)(void);
} Fault;

static inline bool allocation_has_failed(void) { return !mem_failure_is_ahead(); }
static inline bool interrupt_was_answered(void) { return !atomic_load(&interrupt_due); }

static const Fault faults[] = {
    {"allocation", ERR_MEMORY, mem_fail_at, allocation_has_failed},
    {"poll", ERR_INTERRUPT, interrupt_at, interrupt_was_answered},
};
