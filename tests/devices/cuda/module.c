/* module.c: the stand-in's kernels. ptx.py makes a shared library of each, in KERNEL_FOLDER. */
#include <dlfcn.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "standin.h"

enum { MOST_PARAMETER_BYTES = 4096 };

/* A module is its one function. */
struct CUmod_st {
    CUcontext context;
    void *library; /* NULL for a cubin */
    int launches;  /* that have yet to run */
    const int *parameter_sizes;
    CUresult (*run)(const void *parameters, unsigned groups, unsigned threads);
};

static void *translate(const char *ptx) {
    uint64_t hash = 0;
    for (const char *at = ptx; *at; at++) hash = (hash ^ (uint8_t)*at) * 0x100000001B3;
    char path[PATH_MAX], command[2 * PATH_MAX];
    snprintf(path, sizeof path, KERNEL_FOLDER "/%016llx.so", (unsigned long long)hash);
    snprintf(command, sizeof command, "'" TRANSLATOR "' '%s'", path);
    if (access(path, R_OK) != 0) {
        FILE *translator = popen(command, "w"); // NOLINT(cert-env33-c)
        REQUIRE(translator && fputs(ptx, translator) >= 0 && pclose(translator) == 0);
    }
    void *library = dlopen(path, RTLD_NOW);
    REQUIRE(library);
    return library;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    CALL();
    bool is_cubin = strncmp(image, "\177ELF", 4) == 0;
    if (!is_cubin && !strstr(image, ".entry")) return CUDA_ERROR_INVALID_IMAGE;
    if (standin_context()->fault) return standin_context()->fault;
    *module = standin_new(sizeof **module);
    (*module)->context = standin_context();
    if (!is_cubin) (*module)->library = translate(image);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    CALL();
    *function = (CUfunction)module;
    if (!module->library) return CUDA_SUCCESS;
    module->parameter_sizes = dlsym(module->library, "parameter_sizes");
    module->run = (CUresult(*)(const void *, unsigned, unsigned))dlsym(module->library, name);
    return module->run ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleUnload(CUmodule module) {
    REQUIRE(module->context == standin_context() && !module->launches);
    if (module->library) dlclose(module->library);
    standin_delete(module);
    return CUDA_SUCCESS;
}

typedef struct {
    CUmodule module;
    unsigned groups, threads;
    _Alignas(16) char parameters[MOST_PARAMETER_BYTES];
} Launch;

static CUresult run(void *data) {
    const Launch *launch = data;
    launch->module->launches--;
    CUresult status = standin_context()->fault;
    if (!status) status = standin_call("kernel");
    return status ? status
                  : launch->module->run(launch->parameters, launch->groups, launch->threads);
}

CUresult cuLaunchKernel(CUfunction function, unsigned groups, unsigned groups_y, unsigned groups_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z,
                        unsigned shared_bytes, CUstream stream, void **parameters, void **extra) {
    CALL();
    Launch launch = {(CUmodule)function, groups, .threads = threads};
    REQUIRE(launch.module->context == standin_context() && launch.module->run);
    REQUIRE(groups >= 1 && groups <= INT32_MAX && groups_y == 1 && groups_z == 1);
    REQUIRE(threads >= 1 && threads <= 1024 && threads_y == 1 && threads_z == 1);
    REQUIRE(!shared_bytes && !extra);
    size_t at = 0;
    for (const int *size = launch.module->parameter_sizes; *size; at += (size_t)*size++) {
        REQUIRE(at + (size_t)*size <= MOST_PARAMETER_BYTES);
        bool is_buffer = size[1]; /* as all but the last are */
        REQUIRE(!is_buffer || standin_is_on_card(*(CUdeviceptr *)*parameters, 1));
        memcpy(launch.parameters + at, *parameters++, (size_t)*size);
    }
    CUresult status = standin_queue(stream, run, &launch, offsetof(Launch, parameters) + at);
    launch.module->launches += !status;
    return status;
}
