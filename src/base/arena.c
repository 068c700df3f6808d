#include "base/arena.h"

#include <string.h>

#include "base/memory.h"

/* Most arenas hold one short function, and a page that is not touched costs nothing. */
enum { FIRST_BYTES = 480, CHUNK_BYTES = 4000, ALIGNMENT = 16 };

typedef struct ArenaChunk {
    struct ArenaChunk *older;
    _Alignas(ALIGNMENT) char bytes[];
} ArenaChunk;

void *arena_alloc(Ctx *c, Arena *arena, size_t bytes) {
    bytes = bytes ? (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
    if (bytes > arena->room) {
        size_t usual = arena->chunks ? CHUNK_BYTES : FIRST_BYTES;
        size_t room = bytes > usual ? bytes : usual;
        ArenaChunk *chunk = mem_alloc(c, sizeof *chunk + room);
        if (!chunk) return NULL;
        chunk->older = arena->chunks;
        *arena = (Arena){chunk, chunk->bytes, room};
    }
    void *block = memset(arena->next, 0, bytes);
    arena->next += bytes;
    arena->room -= bytes;
    return block;
}

void arena_free(Arena *arena) {
    for (ArenaChunk *chunk = arena->chunks, *older; chunk; chunk = older) {
        older = chunk->older;
        mem_free(chunk);
    }
    *arena = (Arena){0};
}
