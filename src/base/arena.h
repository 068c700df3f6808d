/* arena.h: many small blocks that are freed together. Start from (Arena){0}. */
#pragma once

#include "base/context.h"

typedef struct {
    struct ArenaChunk *chunks;
    char *next;
    size_t room;
} Arena;

/* Zeroed, and aligned for any type. */
void *arena_alloc(Ctx *c, Arena *arena, size_t bytes);
void arena_free(Arena *arena);
