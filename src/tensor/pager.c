#include "tensor/pager.h"

#include <sys/mman.h>

#include "base/memory.h"

static Buffer *touched_mappings;
static size_t resident; /* at most */

static void release_pages(void) {
    for (Buffer *mapping = touched_mappings; mapping; mapping = mapping->touched.next) {
        Touched *touched = &mapping->touched;
        madvise(mapping->data + touched->start, touched->end - touched->start, MADV_DONTNEED);
        touched->bytes = 0;
    }
    touched_mappings = NULL;
    resident = 0;
}

void pager_note_mapping(Buffer *mapping, const char *first, size_t size) {
    size_t offset = (size_t)(first - mapping->data);
    size_t start = offset / PAGER_GRANULE * PAGER_GRANULE;
    size_t end = ((offset + size - 1) / PAGER_GRANULE + 1) * PAGER_GRANULE;
    if (end > mapping->size) end = mapping->size;

    Touched *touched = &mapping->touched;
    if (!touched->bytes) {
        *touched = (Touched){.start = start, .end = end, .next = touched_mappings};
        touched_mappings = mapping;
    } else if (start == touched->latest && end - start <= PAGER_GRANULE) {
        return;
    }
    touched->latest = start;
    if (start < touched->start) touched->start = start;
    if (end > touched->end) touched->end = end;
    size_t unread = touched->end - touched->start - touched->bytes;
    size_t added = end - start < unread ? end - start : unread;
    touched->bytes += added;
    resident += added;
    if (resident > 2 * (size_t)PAGER_GRANULE && mem_exceeds_share(resident, 8)) release_pages();
}

void pager_forget(Buffer *mapping) {
    if (!mapping->touched.bytes) return;
    Buffer **link = &touched_mappings;
    while (*link != mapping) link = &(*link)->touched.next;
    *link = mapping->touched.next;
    resident -= mapping->touched.bytes;
}
