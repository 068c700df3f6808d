#include "base/interrupt.h"

#include "base/background.h"

atomic_long interrupt_due;

bool interrupt_count_poll(void) {
    long due = atomic_load(&interrupt_due);
    while (due > 1 && !atomic_compare_exchange_weak(&interrupt_due, &due, due - 1)) continue;
    return due == 1;
}

bool interrupt_answer(Ctx *c) {
    if (!in_background) interrupt_at(0);
    return refuse(c, ERR_INTERRUPT, "interrupted");
}
