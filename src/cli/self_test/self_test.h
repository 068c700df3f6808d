/* self_test.h: --self-test, which compares each family of kernels on the chosen device with the
 * CPU, and prints a report. */
#pragma once

#include "lang/interp.h"

/* `wanted` names families, between spaces; NULL stands for all. Gives 1 if any differs. */
int self_test(Ctx *c, Interp *interp, const char *version, const char *wanted);
