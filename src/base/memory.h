/* memory.h: the one allocator for everything but array data (tensor/buffer.h has that).
 * It counts live blocks and can be told to fail, so tests can prove that no path leaks.
 * For the main and background threads: work for the thread pool is given its memory beforehand. */
#pragma once

#include "base/context.h"

/* On failure: NULL and an error. mem_resize then leaves the old block as it was. */
void *mem_alloc(Ctx *c, size_t bytes);
void *mem_zeroed(Ctx *c, size_t count, size_t item_bytes);
void *mem_resize(Ctx *c, void *block, size_t bytes);
char *mem_copy_text(Ctx *c, const char *text, size_t length); /* adds the NUL */
void mem_free(void *block);

/* Makes room for `needed` items in the array whose address is `items`, doubling as it grows. */
bool mem_reserve(Ctx *c, void *items, size_t *capacity, size_t needed, size_t item_bytes);

/* The memory budget: the machine's memory or its cgroup's, unless less has been set. */
size_t mem_limit(void);
void mem_set_limit(size_t bytes);   /* 0 restores the default */
void mem_cap_default(size_t bytes); /* the same, unless one has been set */

/* Whether `bytes` is more than one of so many equal shares of the budget. A small run that asks
 * this is spared the reading of cgroup files. */
bool mem_exceeds_share(size_t bytes, int shares);

/* An array that is kept only to save work may take one of so many shares. */
enum { KEPT_SHARES = 8 };

/* What the program needs for itself, such as scratch space, is granted up to here, whatever the
 * budget. */
enum { MEM_ALWAYS_GRANTED = 1 << 24 };

/* How many bytes of something long to work on at a time: `best`, or less on a small budget. */
size_t mem_piece(size_t best);

typedef struct {
    char text[16];
} SizeText;
SizeText size_text(double bytes); /* "1.5 GiB" */

/* For tests. After mem_fail_at(n) the nth allocation from now fails, once; 0 cancels that. */
long mem_live_blocks(void);
void mem_fail_at(long nth);
bool mem_failure_is_ahead(void);
bool mem_failure_strikes(void); /* counts an allocation, for those that come from the system */
