/* pager.h: keeps the pages of mapped files within their share of the memory budget.
 * Whoever reads a mapping says so afterwards. When enough has been read, the pages are handed back
 * to the system, whose cache still has them if they are wanted again: a pointer never goes bad.
 * For the main thread only. */
#pragma once

#include "tensor/buffer.h"

/* Touching one byte may bring in this much, where the system caches files in huge pages. */
enum { PAGER_GRANULE = 1 << 21 };

/* Notes that some of these bytes have been read. Does nothing unless `buffer` is mapped. */
void pager_note_mapping(Buffer *mapping, const char *first, size_t size);
static inline void pager_note(const Buffer *buffer, const void *first, size_t size) {
    if (size && buffer_is_mapped(buffer)) pager_note_mapping(buffer_owner(buffer), first, size);
}

/* For buffer.c: a mapping is about to go. */
void pager_forget(Buffer *mapping);
