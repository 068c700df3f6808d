/* buffer.c: small buffers come from the heap, large ones from the kernel by way of a pool.
 * Fresh pages cost several times more than a cheap map over them, hence the pool and the huge
 * pages. Under AddressSanitizer all come from the heap, where it can watch them. */
#include "tensor/buffer.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/background.h"
#include "base/memory.h"
#include "tensor/map_guard.h"
#include "tensor/mirror.h"
#include "tensor/pager.h"

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define WATCHED_HEAP
#endif
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(WATCHED_HEAP)
static const size_t HEAP_LIMIT = (size_t)1 << 26;
#else
static const size_t HEAP_LIMIT = (size_t)1 << 16;
#endif

enum { ALIGNMENT = 64, GRANULE = 1 << 16, HUGE_PAGE = 1 << 21, POOL_SLOTS = 16 };
static const size_t POOL_SPARE = (size_t)1 << 24, POOL_BYTES = (size_t)1 << 30;

typedef struct {
    void *start;
    size_t size;
} Pages;

static Pages pool[POOL_SLOTS]; /* oldest first */
static int pool_count;
static size_t pooled_bytes;
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_long live_bytes;

size_t buffer_live_bytes(void) { return (size_t)live_bytes; }

static void lock_pool(void) {
    if (background_exists) pthread_mutex_lock(&pool_lock);
}

static void unlock_pool(void) {
    if (background_exists) pthread_mutex_unlock(&pool_lock);
}

static size_t align_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

static Pages pool_take(int slot) {
    Pages pages = pool[slot];
    pooled_bytes -= pages.size;
    memmove(pool + slot, pool + slot + 1, (size_t)(--pool_count - slot) * sizeof *pool);
    return pages;
}

static void pool_evict(void) {
    Pages oldest = pool_take(0);
    munmap(oldest.start, oldest.size);
}

void buffer_drain_pool(void) {
    while (pool_count) pool_evict();
}

static void pool_put(Pages pages) {
    lock_pool();
    if (pool_count == POOL_SLOTS) pool_evict();
    pool[pool_count++] = pages;
    pooled_bytes += pages.size;
    while (pooled_bytes > POOL_BYTES) pool_evict();
    unlock_pool();
}

static void *map_anonymous(size_t size, int protection) {
    void *start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

/* Starts on a huge page, if it has room for one. */
static void *map_aligned(size_t size, int protection) {
    if (size < HUGE_PAGE) return map_anonymous(size, protection);
    char *wide = map_anonymous(size + HUGE_PAGE, protection);
    if (!wide) return NULL;
    size_t lead = align_up((uintptr_t)wide, HUGE_PAGE) - (uintptr_t)wide;
    if (lead) munmap(wide, lead);
    munmap(wide + lead + size, HUGE_PAGE - lead);
    return wide + lead;
}

static void *map_pages(size_t size) {
    void *start = map_aligned(size, PROT_READ | PROT_WRITE);
#ifdef MADV_HUGEPAGE
    if (start && size >= HUGE_PAGE) madvise(start, size, MADV_HUGEPAGE);
#endif
    return start;
}

static Pages reuse_or_map(size_t size) {
    for (int i = pool_count - 1; i >= 0; i--) /* the newest is likeliest to be in cache */
        if (pool[i].size >= size && pool[i].size <= size + size / 4) return pool_take(i);
    /* What is pooled did not serve: keep no more of it than is in use. */
    while (pooled_bytes > buffer_live_bytes() + POOL_SPARE) pool_evict();
    while (pool_count && !buffer_can_keep(pooled_bytes + size)) pool_evict();
    void *start = map_pages(size);
    if (!start) {
        buffer_drain_pool();
        start = map_pages(size);
    }
    return (Pages){start, size};
}

static Pages obtain_pages(size_t size) {
    lock_pool();
    Pages pages = reuse_or_map(align_up(size, GRANULE));
    unlock_pool();
    return pages;
}

/* The rest is for mapped pages, and for the parts of whatever is being streamed. */
bool buffer_can_keep(size_t size) {
    return !mem_exceeds_share((buffer_live_bytes() + size) / 5, 8);
}

bool buffer_would_fit(size_t size) {
    size_t total = buffer_live_bytes() + size;
    return total <= MEM_ALWAYS_GRANTED || !mem_exceeds_share(total, 1);
}

/* Overcommit would grant the pages and kill us when we touch them. */
static bool fits(Ctx *c, size_t size) {
    if (buffer_would_fit(size)) return true;
    size_t limit = mem_limit(), live = buffer_live_bytes(), room = limit > live ? limit - live : 0;
    return refuse(c, ERR_MEMORY, "out of memory: an array needs %s, and %s of %s are free",
                  size_text((double)size).text, size_text((double)room).text,
                  size_text((double)limit).text);
}

static Buffer *new_handle(Ctx *c, Buffer contents) {
    Buffer *buffer = mem_alloc(c, sizeof *buffer);
    if (!buffer) return NULL;
    *buffer = contents;
    buffer->refs = 1;
    return buffer;
}

static bool allocate(Ctx *c, Buffer *buffer, size_t size) {
    if (!fits(c, size)) return false;
    if (size < HEAP_LIMIT) {
        char *block = mem_alloc(c, size + ALIGNMENT + BUFFER_SLACK);
        if (!block) return false;
        buffer->origin = FROM_HEAP;
        buffer->block = block;
        buffer->data = block + (-(uintptr_t)block & (ALIGNMENT - 1));
        buffer->capacity = buffer->block_size = size;
    } else {
        Pages pages = mem_failure_strikes() ? (Pages){0} : obtain_pages(size + BUFFER_SLACK);
        if (!pages.start)
            return refuse(c, ERR_MEMORY, "out of memory: cannot allocate %s for an array",
                          size_text((double)size).text);
        buffer->origin = FROM_PAGES;
        buffer->data = buffer->block = pages.start;
        buffer->block_size = pages.size;
        buffer->capacity = pages.size - BUFFER_SLACK;
    }
    buffer->size = size;
    shared_add(&live_bytes, (long)buffer->block_size);
    return true;
}

static void give_back(Buffer *buffer) {
    if (buffer->writable) shared_add(&live_bytes, -(long)buffer->block_size);
    switch (buffer->origin) {
    case FROM_HEAP: mem_free(buffer->block); break;
    case FROM_PAGES: pool_put((Pages){buffer->block, buffer->block_size}); break;
    case FROM_FILE:
        map_guard_forget(buffer);
        pager_forget(buffer);
        munmap(buffer->block, buffer->block_size);
        break;
    case FROM_PARENT: buffer_release(buffer->block); break;
    }
}

Buffer *buffer_new(Ctx *c, size_t size) {
    Buffer *buffer = new_handle(c, (Buffer){.writable = true});
    if (!buffer || allocate(c, buffer, size)) return buffer;
    mem_free(buffer);
    return NULL;
}

/* Moves the page tables instead of the bytes, where the system can. */
static bool remap(Buffer *buffer, size_t size) {
#if defined(MREMAP_MAYMOVE) && !defined(__SANITIZE_THREAD__)
    size = align_up(size + BUFFER_SLACK, HUGE_PAGE);
    void *start = mremap(buffer->block, buffer->block_size, size, MREMAP_MAYMOVE);
    if (start == MAP_FAILED) return false;
    madvise(start, size, MADV_HUGEPAGE);
    shared_add(&live_bytes, (long)(size - buffer->block_size));
    buffer->data = buffer->block = start;
    buffer->block_size = size;
    buffer->capacity = size - BUFFER_SLACK;
    return true;
#else
    (void)buffer, (void)size;
    return false;
#endif
}

bool buffer_resize(Ctx *c, Buffer *buffer, size_t size) {
    if (!buffer_claim(c, buffer)) return false;
    if (size > buffer->capacity) {
        if (!fits(c, size - buffer->capacity)) return false;
        if (buffer->origin != FROM_PAGES || !remap(buffer, size)) {
            Buffer old = *buffer;
            if (!allocate(c, buffer, size)) return false;
            memcpy(buffer->data, old.data, old.size);
            give_back(&old);
        }
    }
    buffer->size = size;
    return true;
}

Buffer *buffer_map(Ctx *c, int fd, size_t size) {
    /* The file is laid over anonymous pages, the last of which supplies the slack. */
    size_t span = align_up(size + BUFFER_SLACK, (size_t)sysconf(_SC_PAGESIZE));
    char *start = map_aligned(span, PROT_READ);
    Buffer *buffer = NULL;
    if (!start || (size && mmap(start, size, PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0) != start)) {
        fail(c, ERR_IO, "cannot map %s of a file: %s", size_text((double)size).text,
             strerror(errno));
    } else {
        buffer = new_handle(c, (Buffer){.data = start,
                                        .size = size,
                                        .capacity = size,
                                        .origin = FROM_FILE,
                                        .block = start,
                                        .block_size = span});
    }
    if (start && !buffer) munmap(start, span);
    return buffer;
}

Buffer *buffer_slice(Ctx *c, Buffer *parent, size_t offset, size_t size) {
    Buffer *slice = new_handle(c, buffer_window(parent, offset, size));
    if (slice) buffer_retain(slice->block);
    return slice;
}

void buffer_release(Buffer *buffer) {
    if (!buffer || --buffer->refs) return;
    buffer_drop_mirrors(buffer);
    give_back(buffer);
    mem_free(buffer);
}
