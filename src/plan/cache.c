#include "plan/cache.h"

#include <string.h>

#include "base/memory.h"

typedef struct CacheEntry {
    Compiled *compiled;
    int count;
    Step steps[];
} Entry;

static size_t slot_of(const Program *program) {
    uint64_t hash = 0;
    for (int i = 0; i < program->count; i++) {
        uint32_t words[sizeof(Step) / sizeof(uint32_t)];
        memcpy(words, &program->steps[i], sizeof words);
        for (size_t j = 0; j < COUNT_OF(words); j++) hash = (hash + words[j]) * 0x9e3779b97f4a7c15;
    }
    return (hash >> 32) % CACHE_SLOTS;
}

static void discard(Entry *entry, const Device *device) {
    if (!entry) return;
    device->discard(entry->compiled);
    mem_free(entry);
}

Compiled *cache_find(Ctx *c, PlanCache *cache, const Device *device, const Program *program,
                     bool *fresh) {
    size_t size = (size_t)program->count * sizeof(Step);
    Entry **slot = &cache->slots[slot_of(program)], *entry = *slot;
    *fresh =
        !entry || entry->count != program->count || memcmp(entry->steps, program->steps, size) != 0;
    if (!*fresh) return entry->compiled;

    if (!(entry = mem_alloc(c, sizeof *entry + size))) return NULL;
    if (!(entry->compiled = device->compile(c, program))) {
        mem_free(entry);
        return NULL;
    }
    entry->count = program->count;
    memcpy(entry->steps, program->steps, size);
    discard(*slot, device);
    *slot = entry;
    return entry->compiled;
}

void cache_clear(PlanCache *cache, const Device *device) {
    for (int i = 0; i < CACHE_SLOTS; i++) {
        discard(cache->slots[i], device);
        cache->slots[i] = NULL;
    }
}
