/* misuse.c: runs a shader from standard input on the stand-in, as one group, and prints the first
 * of the integers in its buffer. It makes the mistake that its argument names, to see it caught. */
#include <stdio.h>
#include <string.h>

#include "device/metal/api.h"

static const char *mistake;

static bool makes(const char *name) { return !strcmp(mistake, name); }

static Id new_pipeline(Id device, const char *source) {
    Id options = SEND(Id, SEND(Id, objc.class_named("MTLCompileOptions"), "alloc"), "init");
    if (!makes("language"))
        SEND_WITH(void, options, "setLanguageVersion:", (uint64_t), METAL_LANGUAGE_3_0);
    SEND_WITH(void, options, "setFastMathEnabled:", (bool), makes("fast-math"));
    Id error = NULL, pipeline = NULL;
    Id library = SEND_WITH(Id, device, "newLibraryWithSource:options:error:", (Id, Id, Id *),
                           metal_string(source), options, &error);
    if (library) {
        Id function = SEND_WITH(Id, library, "newFunctionWithName:", (Id), metal_string("run"));
        error = NULL;
        pipeline = SEND_WITH(Id, device, "newComputePipelineStateWithFunction:error:", (Id, Id *),
                             function, &error);
        object_release(function);
    }
    if (!pipeline) puts(metal_reason(error));
    object_release(library);
    object_release(options);
    return pipeline;
}

static void run(Id queue, Id pipeline, Id buffer) {
    Id batch = SEND(Id, queue, "commandBuffer"), encoder = SEND(Id, batch, "computeCommandEncoder");
    SEND_WITH(void, encoder, "setComputePipelineState:", (Id), pipeline);
    SEND_WITH(void, encoder, "setBuffer:offset:atIndex:", (Id, uint64_t, uint64_t), buffer, 0,
              makes("slot") ? 31 : makes("unset"));
    SEND_WITH(void, encoder, "dispatchThreadgroups:threadsPerThreadgroup:", (MetalSize, MetalSize),
              ((MetalSize){1, 1, 1}), ((MetalSize){64, 1, 1}));
    if (!makes("no-end")) SEND(void, encoder, "endEncoding");
    if (!makes("no-commit")) SEND(void, batch, makes("selector") ? "commit:" : "commit");
    if (!makes("no-wait")) SEND(void, batch, "waitUntilCompleted");
    if (!makes("no-status")) SEND(uint64_t, batch, "status");
    printf("%d\n", *SEND(int *, buffer, "contents"));
    fflush(stdout);
}

int main(int argc, char **argv) {
    static char source[4096];
    if (argc != 2 || !fread(source, 1, sizeof source - 1, stdin) || !metal_load(&(Ctx){0}))
        return 2;
    mistake = argv[1];
    Id device = metal.create_default_device();
    if (makes("no-pool")) SEND(Id, device, "name");
    void *pool = objc.begin_pool();
    if (makes("unaligned"))
        SEND_WITH(Id, device, "newBufferWithBytesNoCopy:length:options:deallocator:",
                  (void *, uint64_t, uint64_t, Id), source, 100, METAL_SHARED_AND_TRACKED, NULL);
    Id queue = SEND(Id, device, "newCommandQueue"), pipeline = new_pipeline(device, source);
    Id buffer = SEND_WITH(Id, device, "newBufferWithLength:options:", (uint64_t, uint64_t), 256,
                          METAL_SHARED_AND_TRACKED);
    if (pipeline) run(queue, pipeline, buffer);
    if (makes("over-release")) object_release(SEND(Id, device, "name"));
    if (!makes("leak")) object_release(buffer);
    object_release(pipeline);
    object_release(queue);
    object_release(device);
    objc.end_pool(pool);
}
