/* libedit.h: the line editor's library, opened on first use, which spares one-liners the cost. */
#pragma once

#include <histedit.h>

#include "base/context.h"

// clang-format off
#define EACH_LIBEDIT(F)                                                                  \
    F(el_init) F(el_end) F(el_get) F(el_set) F(el_wset) F(el_source) F(el_resize)        \
    F(el_gets) F(el_wgetc) F(el_line) F(el_insertstr) F(el_deletestr)                    \
    F(history_init) F(history_end) F(history)
// clang-format on

typedef struct {
#define DECLARE(name) __typeof__(name) *name;
    EACH_LIBEDIT(DECLARE)
#undef DECLARE
} Libedit;

extern Libedit libedit;

bool libedit_open(Ctx *c);
