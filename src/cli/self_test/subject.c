#include "cli/self_test/subject.h"

#include "device/gpu/gpu.h"
#include "plan/engine.h"

Subject *subject_find(Ctx *c) {
    const Device *device = device_find(c, engine_site_of(c, NULL)->name);
    if (device && !device_is_host(device)) return gpu_of(device);
    fail(c, ERR_VALUE, "--self-test compares a device with the CPU, so it needs another");
    error_hint(c, "tns --devices lists them; name one with -d");
    return NULL;
}

bool subject_describe(Ctx *c, const Subject *subject, Text *text) {
    text_printf(c, text, "device:   %s: ", subject->name);
    gpu_describe(c, text, subject);
    text_printf(c, text, "\ncompiler: %s\nskipped: ", subject->info.compiler);
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (!subject_has(subject, dtype)) text_printf(c, text, " %s", dtype_name(dtype));
    return text_puts(c, text, ", which the device lacks\n") && !failed(c);
}

const char *subject_remark(const Subject *subject) {
    return subject->simd_matrices == MATRICES_GIVEN_UP
               ? "\nnote: SIMD-group matrices failed their trial, so products went without them\n"
               : "";
}

bool subject_has(const Subject *subject, DType dtype) {
    return device_has(&subject->device, dtype);
}

long subject_dispatches(const Subject *subject) { return subject->dispatches; }

bool subject_use(Ctx *c, const Subject *subject, bool is_used) {
    return engine_choose(c, is_used ? subject->name : "cpu", FALLBACK_REFUSED);
}

void subject_widen(Subject *subject, bool is_wide) {
    subject->narrow_limit = is_wide ? 0 : INT32_MAX;
}
