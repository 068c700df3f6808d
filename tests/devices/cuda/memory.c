/* memory.c: the stand-in's allocations and copies. An address on a card is one of the host's. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "standin.h"

// NOLINTBEGIN(performance-no-int-to-ptr)

typedef struct Allocation {
    struct Allocation *next;
    CUcontext context;
    CUdeviceptr start;
    size_t size;
    bool is_pinned;
} Allocation;

static Allocation *allocations;

static size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }
static size_t page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

/* It starts as junk, and ends at a page that cannot be touched. */
static CUresult allocate(CUdeviceptr *start, size_t size, bool is_pinned) {
    CUcontext context = standin_context();
    REQUIRE(size);
    if (context->fault) return context->fault;
    if (!is_pinned && size > standin_memory() - context->allocated) return CUDA_ERROR_OUT_OF_MEMORY;
    size_t span = round_up(size, page_size());
    char *pages =
        mmap(NULL, span + page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED && mprotect(pages + span, page_size(), PROT_NONE) == 0);
    memset(pages, 0xA5, span);
    *start = (uintptr_t)pages + span - round_up(size, 256);
    Allocation *allocation = standin_new(sizeof *allocation);
    *allocation = (Allocation){allocations, context, *start, size, is_pinned};
    allocations = allocation;
    if (!is_pinned) context->allocated += size;
    return CUDA_SUCCESS;
}

static Allocation *unlist(CUdeviceptr start, bool is_pinned) {
    Allocation **link = &allocations;
    while (*link && (*link)->start != start) link = &(*link)->next;
    Allocation *allocation = *link;
    REQUIRE(allocation && allocation->context == standin_context());
    REQUIRE(allocation->is_pinned == is_pinned);
    *link = allocation->next;
    if (!is_pinned) allocation->context->allocated -= allocation->size;
    return allocation;
}

static CUresult unmap(void *data) {
    Allocation *allocation = *(Allocation **)data;
    munmap((void *)(allocation->start / page_size() * page_size()),
           round_up(allocation->size, page_size()) + page_size());
    standin_delete(allocation);
    return CUDA_SUCCESS;
}

static CUresult free_now(CUdeviceptr start, bool is_pinned) {
    REQUIRE(standin_is_idle());
    return unmap(&(Allocation *){unlist(start, is_pinned)});
}

static bool lies_within(CUdeviceptr start, size_t size, bool is_pinned) {
    for (const Allocation *a = allocations; a; a = a->next)
        if (start >= a->start && start + size <= a->start + a->size)
            return a->is_pinned == is_pinned && a->context == standin_context();
    return false;
}

bool standin_is_on_card(CUdeviceptr start, size_t size) { return lies_within(start, size, false); }

CUresult cuMemAlloc(CUdeviceptr *start, size_t size) {
    CALL();
    return allocate(start, size, false);
}

CUresult cuMemFree(CUdeviceptr start) { return free_now(start, false); }

CUresult cuMemAllocHost(void **start, size_t size) {
    CALL();
    CUdeviceptr address = 0;
    CUresult status = allocate(&address, size, true);
    *start = (void *)address;
    return status;
}

CUresult cuMemFreeHost(void *start) { return free_now((uintptr_t)start, true); }

/* The stream-ordered allocator */

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device) {
    CALL();
    REQUIRE(!getenv("STANDIN_NO_POOLS") && device == standin_context()->index);
    *pool = (CUmemoryPool)&allocations;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
    CALL();
    REQUIRE(pool && attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
    REQUIRE(*(cuuint64_t *)value <= standin_memory());
    return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *start, size_t size, CUstream stream) {
    CALL();
    REQUIRE(!getenv("STANDIN_NO_POOLS") && stream == standin_context()->stream);
    return allocate(start, size, false);
}

CUresult cuMemFreeAsync(CUdeviceptr start, CUstream stream) {
    Allocation *allocation = unlist(start, false);
    CUresult status = standin_queue(stream, unmap, &allocation, sizeof allocation);
    if (status) unmap(&allocation);
    return status;
}

/* Copies. The real ones would take pageable memory too, but slowly. */

typedef struct {
    void *to;
    const void *from;
    size_t size;
} Copy;

static CUresult copy(void *data) {
    const Copy *what = data;
    if (!standin_context()->fault) memcpy(what->to, what->from, what->size);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    CALL();
    REQUIRE(standin_is_on_card(to, size) && lies_within((uintptr_t)from, size, true));
    return standin_queue(stream, copy, &(Copy){(void *)to, from, size}, sizeof(Copy));
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    CALL();
    REQUIRE(standin_is_on_card(from, size) && lies_within((uintptr_t)to, size, true));
    return standin_queue(stream, copy, &(Copy){to, (void *)from, size}, sizeof(Copy));
}

// NOLINTEND(performance-no-int-to-ptr)
