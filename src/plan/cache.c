#include "plan/cache.h"

#include <string.h>

#include "base/memory.h"

static size_t slot_of(const Program *program) {
    uint64_t hash = 0;
    for (int i = 0; i < program->count; i++) {
        uint32_t words[sizeof(Step) / sizeof(uint32_t)];
        memcpy(words, &program->steps[i], sizeof words);
        for (size_t j = 0; j < COUNT_OF(words); j++) hash = (hash + words[j]) * 0x9e3779b97f4a7c15;
    }
    return (hash >> 32) % CACHE_SLOTS;
}

Kernel *cache_find(Ctx *c, PlanCache *cache, const Device *device, const Program *program,
                   bool *fresh) {
    size_t size = (size_t)program->count * sizeof(Step);
    Kernel **slot = &cache->slots[slot_of(program)], *kernel = *slot;
    *fresh = !kernel || kernel->device != device || kernel->count != program->count ||
             memcmp(kernel->steps, program->steps, size) != 0;
    if (!*fresh) return kernel;

    if (!(kernel = mem_alloc(c, sizeof *kernel + size))) return NULL;
    *kernel = (Kernel){1, device, device->compile(c, device, program), program->count};
    if (!kernel->compiled) {
        mem_free(kernel);
        return NULL;
    }
    memcpy(kernel->steps, program->steps, size);
    kernel_release(*slot);
    return *slot = kernel;
}

void cache_clear(PlanCache *cache) {
    for (int i = 0; i < CACHE_SLOTS; i++) {
        kernel_release(cache->slots[i]);
        cache->slots[i] = NULL;
    }
}
