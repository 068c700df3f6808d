/* subject.h: the device under test, which is the engine's usual one. */
#pragma once

#include "base/text.h"
#include "tensor/dtype.h"

typedef struct Gpu Subject;

Subject *subject_find(Ctx *c); /* refuses the CPU */

/* Lines for a report. */
bool subject_describe(Ctx *c, const Subject *subject, Text *text);
const char *subject_remark(const Subject *subject); /* on how it has fared; may be empty */

bool subject_has(const Subject *subject, DType dtype);
long subject_dispatches(const Subject *subject);

/* Sends all work to the device, with no fallback; or all to the CPU. */
bool subject_use(Ctx *c, const Subject *subject, bool is_used);

/* Makes kernels index with 64 bits, however small their arrays; or undoes that. */
void subject_widen(Subject *subject, bool is_wide);
