/* native.h: machine code for the float arithmetic of a kernel that has proved hot.
 * A *region* is a step and those of its kind that only it depends on. Its code gives the bits
 * that the loops give. Only AVX2 has it. */
#pragma once

#include "device/cpu/x86.h"

/* For each step, the last step of its region; -1 if it is in none, or would be alone there. */
void native_find_regions(const Step *steps, int count, int *roots);

/* Also lists the steps whose values the region reads as strips. False if it cannot be done. */
bool native_compile(const Step *steps, const int *roots, int root, Native *native,
                    int inputs[X86_INPUTS], int *input_count);
