#include "device/gpu/pipelines.h"

#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "device/gpu/binaries.h"
#include "device/gpu/texts.h"

enum { MOST_IN_SLOT = 4 };

typedef struct Known {
    struct Known *next;
    Pipeline *pipeline;
    int word_count;
    char source[];
} Known;

static void free_chain(const Gpu *gpu, Known **link) {
    for (Known *known; (known = *link); mem_free(known)) {
        *link = known->next;
        gpu->driver->discard(gpu->card, known->pipeline);
    }
}

/* The key on disk names the card and its compiler, and ends with the whole source. */
static Pipeline *compile(Ctx *c, Gpu *gpu, const char *source, int word_count) {
    Text key = {0}, binary = {0};
    Pipeline *pipeline = NULL;
    bool ok =
        text_printf(c, &key, "%s\n%s\n%s\n", gpu->driver->name, gpu->info.name, gpu->info.compiler);
    size_t start = key.length;
    if (ok && text_printf(c, &key, "#define PARAMETER_WORDS %d\n%s%s", word_count, dialect_text,
                          source)) {
        uint32_t stored = binaries_load(&key, &binary);
        pipeline = gpu->driver->compile(c, gpu->card, key.bytes + start, &binary);
        if (pipeline) binaries_store(&key, &binary, stored);
    }
    text_free(&key);
    text_free(&binary);
    return pipeline;
}

Pipeline *pipeline_for(Ctx *c, Gpu *gpu, const char *source, int word_count) {
    size_t length = strlen(source);
    Known **slot = &gpu->pipelines[crc32_z(0, (const Bytef *)source, length) % PIPELINE_SLOTS],
          **link = slot;
    for (int i = 1; *link; link = &(*link)->next, i++) {
        if ((*link)->word_count == word_count && !strcmp((*link)->source, source))
            return (*link)->pipeline;
        if (i == MOST_IN_SLOT) break;
    }
    free_chain(gpu, link);
    Known *known = mem_alloc(c, sizeof *known + length + 1);
    if (!known) return NULL;
    *known = (Known){*slot, compile(c, gpu, source, word_count), word_count};
    if (!known->pipeline) {
        mem_free(known);
        return NULL;
    }
    memcpy(known->source, source, length + 1);
    *slot = known;
    return known->pipeline;
}

void pipelines_free(Gpu *gpu) {
    for (int i = 0; i < PIPELINE_SLOTS; i++) free_chain(gpu, &gpu->pipelines[i]);
}
