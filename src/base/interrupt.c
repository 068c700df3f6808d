#include "base/interrupt.h"

atomic_bool interrupt_flag;

bool interrupt_answer(Ctx *c) {
    atomic_store(&interrupt_flag, false);
    return refuse(c, ERR_INTERRUPT, "interrupted");
}
