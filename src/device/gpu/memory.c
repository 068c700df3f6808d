#include "device/gpu/memory.h"

#include <unistd.h>

#include "base/memory.h"
#include "tensor/mirror.h"
#include "tensor/pager.h"

typedef struct {
    Mirror mirror;
    Gpu *gpu;
    Block block;
    size_t start, end; /* in its buffer */
    bool is_wrapped;
    Buffer *buffer; /* NULL for one that is made for a single kernel */
    Ring ring;      /* among the copies, unless it is all of a writable buffer */
} Copy;

/* The pool. The queue is in order, so a block can be used again at once. */

static Block pool_take(Gpu *gpu, int at) {
    Block block = gpu->pool[at];
    gpu->pooled_bytes -= block.size;
    for (gpu->pool_count--; at < gpu->pool_count; at++) gpu->pool[at] = gpu->pool[at + 1];
    return block;
}

static void pool_evict(Gpu *gpu) { gpu->driver->release(gpu->card, pool_take(gpu, 0).memory); }

/* Where the card is the processor, its memory is the host's, and so is part of the budget. */
static bool is_too_much(const Gpu *gpu, size_t bytes) {
    return bytes > gpu->info.memory / 4 || mem_exceeds_share(bytes, 4);
}

static void pool_put(Gpu *gpu, Block block) {
    if (gpu->pool_count == POOLED_BLOCKS) pool_evict(gpu);
    gpu->pool[gpu->pool_count++] = block;
    gpu->pooled_bytes += block.size;
    while (is_too_much(gpu, gpu->pooled_bytes)) pool_evict(gpu);
}

static Block obtain_block(Ctx *c, Gpu *gpu, size_t size) {
    size = (size_t)round_up((int64_t)size + 1, 256); /* so a kernel may read by whole words */
    for (int i = gpu->pool_count - 1; i >= 0; i--)
        if (gpu->pool[i].size >= size && gpu->pool[i].size <= size + size / 4)
            return pool_take(gpu, i);
    Memory *memory = NULL;
    if (size > gpu->info.largest_buffer)
        refuse(c, ERR_MEMORY, "it takes at most %s in one piece",
               size_text((double)gpu->info.largest_buffer).text);
    else
        memory = gpu->driver->allocate(c, gpu->card, size);
    if (c->error.kind == ERR_MEMORY && gpu->pool_count && size <= gpu->info.largest_buffer) {
        error_clear(c);
        while (gpu->pool_count) pool_evict(gpu);
        if (gpu->driver->finish(c, gpu->card)) memory = gpu->driver->allocate(c, gpu->card, size);
    }
    if (c->error.kind == ERR_MEMORY) {
        error_prefix(c, "out of memory: the device '%s' has no room for %s: ", gpu->name,
                     size_text((double)size).text);
        error_hint(c, "with a smaller --memory, large arrays are computed in smaller parts");
    }
    return (Block){memory, size};
}

/* Mirrors */

static bool fetch(Ctx *c, Mirror *mirror) {
    const Copy *copy = (Copy *)mirror;
    const Gpu *gpu = copy->gpu;
    return gpu->driver->download(c, gpu->card, copy->buffer->data, copy->block.memory,
                                 copy->buffer->size);
}

static void drop(Mirror *mirror) {
    Copy *copy = (Copy *)mirror;
    Gpu *gpu = copy->gpu;
    if (copy->ring.after) gpu->copied_bytes -= copy->end - copy->start;
    ring_leave(&copy->ring);
    if (copy->is_wrapped) {
        gpu->driver->finish(&(Ctx){0}, gpu->card); /* a failure sticks, and is reported later */
        gpu->driver->release(gpu->card, copy->block.memory);
    } else if (copy->block.memory) {
        pool_put(gpu, copy->block);
    }
    mem_free(copy);
}

static const MirrorKind on_card = {fetch, drop};

static bool try_to_wrap(Ctx *c, Copy *copy, const Buffer *owner) {
    const Gpu *gpu = copy->gpu;
    size_t page = (size_t)sysconf(_SC_PAGESIZE), start = copy->start / page * page;
    if (!gpu->driver->wrap || !buffer_is_mapped(owner) || copy->start % sizeof(double))
        return false;
    size_t size = (size_t)round_up((int64_t)(copy->end - start), (int64_t)page);
    if (size <= gpu->info.largest_buffer)
        copy->block.memory = gpu->driver->wrap(c, gpu->card, owner->data + start, size);
    if (copy->block.memory) copy->start = start;
    return copy->is_wrapped = copy->block.memory != NULL;
}

/* A copy of the bytes from `start` to `end`, with room for `room`. */
static Copy *new_copy(Ctx *c, Gpu *gpu, Buffer *owner, size_t start, size_t end, size_t room) {
    Copy *copy = mem_alloc(c, sizeof *copy);
    if (!copy) return NULL;
    *copy = (Copy){{.kind = &on_card}, gpu, .start = start, .end = end};
    if (try_to_wrap(c, copy, owner)) return copy;
    if (!failed(c)) copy->block = obtain_block(c, gpu, room);
    if (copy->block.memory &&
        (owner->is_blank ||
         gpu->driver->upload(c, gpu->card, copy->block.memory, owner->data + start, end - start)))
        return copy;
    drop(&copy->mirror);
    return NULL;
}

static Copy *attach(Copy *copy, Buffer *owner) {
    if (!copy) return NULL;
    copy->buffer = owner;
    copy->mirror.next = owner->mirrors;
    owner->mirrors = &copy->mirror;
    return copy;
}

static Copy *mark_used(Gpu *gpu, Copy *copy) {
    if (!copy) return NULL;
    if (!copy->ring.after) gpu->copied_bytes += copy->end - copy->start;
    ring_leave(&copy->ring);
    ring_join(&copy->ring, copy->buffer ? &gpu->copies : gpu->copies.after);
    return copy;
}

/* An append grows a buffer up to its capacity. */
static Copy *whole_copy(Ctx *c, Gpu *gpu, Buffer *owner, bool written) {
    Copy *copy = (Copy *)owner->mirrors;
    if (copy && copy->gpu != gpu) {
        if (!buffer_claim(c, owner)) return NULL;
        copy = NULL;
    }
    if (!copy) copy = attach(new_copy(c, gpu, owner, 0, owner->size, owner->capacity), owner);
    if (!copy) return NULL;
    owner->is_blank = false;
    copy->mirror.is_newer |= written;
    return copy;
}

/* All of the array's own buffer, such as a member of an archive, is sent if that is not much. */
static Copy *stretch_copy(Ctx *c, Gpu *gpu, const Array *array, size_t start, size_t end) {
    Buffer *owner = buffer_owner(array->buffer);
    for (Mirror *mirror = owner->mirrors; mirror; mirror = mirror->next) {
        Copy *copy = (Copy *)mirror;
        if (copy->gpu == gpu && copy->start <= start && end <= copy->end &&
            (start - copy->start) % dtype_size(array->dtype) == 0)
            return mark_used(gpu, copy);
    }
    enum { MOST_SPARE = 1 << 24 };
    size_t size = array->buffer->size;
    if (size - (end - start) <= MOST_SPARE && !is_too_much(gpu, 2 * size)) {
        start = (size_t)(array->buffer->data - owner->data);
        end = start + size;
    }
    Copy *copy = attach(new_copy(c, gpu, owner, start, end, end - start), owner);
    pager_note(owner, owner->data + start, end - start);
    return mark_used(gpu, copy);
}

Memory *memory_of(Ctx *c, Gpu *gpu, const Array *array, bool written, int64_t *offset) {
    Buffer *owner = buffer_owner(array->buffer);
    int64_t size = (int64_t)dtype_size(array->dtype), base = array->buffer->data - owner->data;
    Extent extent = layout_extent(&array->layout);
    size_t start = (size_t)(base + extent.first * size),
           end = (size_t)(base + (extent.last + 1) * size);
    /* The rest of a buffer may have yet to come from a pipe, and a card reads only what is
     * aligned. In either case just the array is sent, for this kernel alone. */
    bool is_part =
        array->buffer->size < owner->size && !owner->mirrors && !owner->is_blank && !written;
    Copy *copy;
    if (!owner->writable) {
        copy = stretch_copy(c, gpu, array, start, end);
    } else if (!is_part && base % size == 0) {
        copy = whole_copy(c, gpu, owner, written);
    } else {
        copy = buffer_fetch(c, owner)
                   ? mark_used(gpu, new_copy(c, gpu, owner, start, end, end - start))
                   : NULL;
    }
    if (!copy) return NULL;
    *offset = (base - (int64_t)copy->start) / size + array->layout.offset;
    return copy->block.memory;
}

static void give_up(Copy *copy) {
    Mirror **link = copy->buffer ? &copy->buffer->mirrors : NULL;
    while (link && *link != &copy->mirror) link = &(*link)->next;
    if (link) *link = copy->mirror.next;
    drop(&copy->mirror);
}

static Copy *stalest(const Gpu *gpu) { return RING_MEMBER(gpu->copies.after, Copy, ring); }

void memory_trim(Gpu *gpu) {
    while (gpu->copied_bytes && (!stalest(gpu)->buffer || is_too_much(gpu, gpu->copied_bytes)))
        give_up(stalest(gpu));
}

void memory_drain(Gpu *gpu) {
    while (gpu->copied_bytes) give_up(stalest(gpu));
    while (gpu->pool_count) pool_evict(gpu);
}
