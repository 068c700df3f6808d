/* nvrtc.c: turns a kernel's source into an image that the card's driver loads. */
#include <stdio.h>

#include "base/memory.h"
#include "device/cuda/toolkit.h"

static Nvrtc nvrtc;

static bool load(Ctx *c, Target target) {
#define NVRTC_NAME(name, suffix, ...) "nvrtc" #name #suffix,
    static const char *const names[] = {EACH_NVRTC_FUNCTION(NVRTC_NAME) NULL};
    static Target loaded; /* two cards may need different releases */
    if (loaded.capability == target.capability) return true;
    loaded = toolkit_load(c, target, "nvrtc", names, &nvrtc) ? target : (Target){0};
    if (!loaded.capability) error_prefix(c, "CUDA needs NVRTC to compile a kernel: ");
    return loaded.capability;
}

/* The latest capability that NVRTC knows and the card has; 0 for none. */
static int best_capability(Target target) {
    int known[256], count = 0, best = 0;
    if (nvrtc.GetNumSupportedArchs(&count) || count > (int)COUNT_OF(known) ||
        nvrtc.GetSupportedArchs(known))
        return 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= target.capability && known[i] > best) best = known[i];
    return best;
}

static bool add_output(Ctx *c, Text *text, NvrtcProgram program,
                       CuStatus (*measure)(NvrtcProgram, size_t *),
                       CuStatus (*copy)(NvrtcProgram, char *)) {
    size_t size = 0;
    char *bytes = measure(program, &size) == 0 && size ? mem_alloc(c, size) : NULL;
    bool ok = bytes && copy(program, bytes) == 0 && text_add(c, text, bytes, size);
    mem_free(bytes);
    return ok || refuse(c, ERR_DEVICE, "NVRTC compiled a kernel, but gave no code");
}

static bool refuse_source(Ctx *c, NvrtcProgram program, CuStatus status) {
    if (status == NV_NVRTC_ERROR_OUT_OF_MEMORY)
        return refuse(c, ERR_MEMORY, "NVRTC cannot compile a kernel: out of memory");
    Text log = {0};
    if (program) add_output(&(Ctx){0}, &log, program, nvrtc.GetProgramLogSize, nvrtc.GetProgramLog);
    refuse(c, ERR_DEVICE, "NVRTC cannot compile a kernel (error %u): %s", status,
           log.bytes ? log.bytes : "");
    text_free(&log);
    return false;
}

bool nvrtc_compile(Ctx *c, Target target, const char *source, Text *image) {
    if (!load(c, target)) return false;
    int capability = best_capability(target);
    if (!capability)
        return refuse(c, ERR_DEVICE, "this NVRTC cannot compile for compute capability %d.%d",
                      target.capability / 10, target.capability % 10);
    bool is_native = capability == target.capability;
    char architecture[48];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=%s_%d",
             is_native ? "sm" : "compute", capability);
    const char *const options[] = {architecture, NVRTC_ARITHMETIC, "--disable-warnings"};

    NvrtcProgram program = NULL;
    CuStatus status = nvrtc.CreateProgram(&program, source, "kernel", 0, NULL, NULL);
    if (!status) status = nvrtc.CompileProgram(program, (int)COUNT_OF(options), options);
    bool ok = status      ? refuse_source(c, program, status)
              : is_native ? add_output(c, image, program, nvrtc.GetCUBINSize, nvrtc.GetCUBIN)
                          : add_output(c, image, program, nvrtc.GetPTXSize, nvrtc.GetPTX);
    if (program) nvrtc.DestroyProgram(&program);
    return ok;
}
