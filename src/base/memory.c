#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/background.h"
#include "base/cgroup.h"

static atomic_long live_blocks, until_failure;
static size_t chosen_limit;

static void *out_of_memory(Ctx *c, double bytes) {
    return fail(c, ERR_MEMORY, "out of memory: cannot allocate %s", size_text(bytes).text);
}

void *mem_resize(Ctx *c, void *block, size_t bytes) {
    bool refused = mem_failure_strikes() || (bytes > MEM_ALWAYS_GRANTED && bytes > mem_limit());
    bool fresh = !block;
    void *resized = refused ? NULL
                    : fresh ? malloc(bytes + !bytes)
                            : realloc(block, bytes + !bytes);
    if (!resized) return out_of_memory(c, (double)bytes);
    shared_add(&live_blocks, fresh);
    return resized;
}

void *mem_alloc(Ctx *c, size_t bytes) { return mem_resize(c, NULL, bytes); }

void *mem_zeroed(Ctx *c, size_t count, size_t item_bytes) {
    size_t bytes;
    if (__builtin_mul_overflow(count, item_bytes, &bytes))
        return out_of_memory(c, (double)count * (double)item_bytes);
    void *block = mem_alloc(c, bytes);
    return block ? memset(block, 0, bytes) : NULL;
}

char *mem_copy_text(Ctx *c, const char *text, size_t length) {
    char *copy = mem_alloc(c, length + 1);
    if (!copy) return NULL;
    if (length) memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

void mem_free(void *block) {
    shared_add(&live_blocks, -(block != NULL));
    free(block);
}

bool mem_reserve(Ctx *c, void *items, size_t *capacity, size_t needed, size_t item_bytes) {
    if (needed <= *capacity) return true;
    size_t count = needed < 8 ? 8 : needed, bytes;
    if (count < *capacity * 2) count = *capacity * 2;
    if (__builtin_mul_overflow(count, item_bytes, &bytes))
        return out_of_memory(c, (double)count * (double)item_bytes);
    void *block;
    memcpy(&block, items, sizeof block);
    block = mem_resize(c, block, bytes);
    if (!block) return false;
    memcpy(items, &block, sizeof block);
    *capacity = count;
    return true;
}

static size_t system_limit(void) {
    static size_t limit;
    if (!limit) {
        double machine = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
        double group = cgroup_memory_bytes();
        limit = (size_t)(group < machine ? group : machine);
    }
    return limit;
}

void mem_set_limit(size_t bytes) { chosen_limit = bytes; }

void mem_cap_default(size_t bytes) {
    if (!chosen_limit) chosen_limit = bytes;
}

size_t mem_limit(void) {
    return chosen_limit && chosen_limit < system_limit() ? chosen_limit : system_limit();
}

bool mem_exceeds_share(size_t bytes, int shares) {
    enum { ANY_SYSTEM_HAS = 1 << 25 };
    if (!chosen_limit && bytes <= (size_t)(ANY_SYSTEM_HAS / shares)) return false;
    return bytes > mem_limit() / (size_t)shares;
}

size_t mem_piece(size_t best) {
    enum { SHARES = 8, LEAST = 1 << 12 };
    if (best <= LEAST || !mem_exceeds_share(best, SHARES)) return best;
    return mem_limit() / SHARES > LEAST ? mem_limit() / SHARES : LEAST;
}

SizeText size_text(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++) bytes /= 1024;
    SizeText size;
    snprintf(size.text, sizeof size.text, "%.*f %s", unit > 0, bytes, units[unit]);
    return size;
}

long mem_live_blocks(void) { return live_blocks; }

void mem_fail_at(long nth) { until_failure = nth; }

bool mem_failure_is_ahead(void) { return until_failure; }

bool mem_failure_strikes(void) {
    long left = atomic_load_explicit(&until_failure, memory_order_relaxed);
    while (left && !atomic_compare_exchange_weak(&until_failure, &left, left - 1)) continue;
    return left == 1;
}
