/* spool.h: a buffer that is filled from start to end, and may outgrow memory.
 * It stays in memory while the budget allows, and otherwise goes to a temporary file that has no
 * name, so nothing is left behind. Start from (Spool){0}, and end with spool_close. */
#pragma once

#include "tensor/buffer.h"

enum { SPOOL_SMALL = 1 << 14 }; /* bytes: a file for so few would save no memory */

typedef struct {
    Buffer *memory;  /* all the bytes so far or, once there is a file, the latest */
    Buffer *mapping; /* of the file */
    size_t size;     /* so far */
    size_t total;    /* 0 unless it was announced */
    bool on_disk;
    int fd;
} Spool;

/* Announces the final size, before anything is added: too much is refused at once. */
bool spool_expect(Ctx *c, Spool *spool, size_t total);

/* Room for the next `size` bytes, at any alignment; spool_advance then says how many were put
 * there. Keep `size` within mem_piece. */
char *spool_room(Ctx *c, Spool *spool, size_t size);
bool spool_advance(Ctx *c, Spool *spool, size_t size);

/* Both in one, for any size. */
bool spool_write(Ctx *c, void *spool, const void *bytes, size_t size);

/* The bytes so far, borrowed. More may be added afterwards only if the total was announced: the
 * buffer then has that size from the start. */
Buffer *spool_contents(Ctx *c, Spool *spool);

/* Buffers that were retained live on. */
void spool_close(Spool *spool);
