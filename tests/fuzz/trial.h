/* trial.h: an interpreter that lives for one input. Whatever the input,
 * each step must give a value or an error, never both, and nothing may be left allocated. */
#pragma once

#include "lang/interp.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct {
    Ctx c;
    Interp *interp;
} Trial;

/* On the first, even short inputs are worked on in pieces, and spooled. */
typedef enum { TIGHT = 1 << 15, AMPLE = 1 << 25 } Budget;

void trial_begin(Trial *trial, Budget budget);

/* Checks that there is an error just if a step was not `ok`, reports it, and gives its kind. */
ErrorKind trial_conclude(Trial *trial, bool ok);

void trial_end(Trial *trial);

/* Unless the promise holds, ends the process so that libFuzzer keeps the input. */
void require(bool holds, const char *promise);
