/* cast.h: how a list of casts, each X(from, to, an expression in a), becomes loops. */
#pragma once

#include "kernels/cpu/isa.h"
#include "tensor/convert.h"

#define DEFINE_CAST(from, to, value) \
    DEFINE_LOOP(from##_to_##to, Type##to, Type##from, Type##from, 1, false, value)
#define ENTER_CAST(from, to, value) table->cast[DT_##from][DT_##to] = from##_to_##to;
