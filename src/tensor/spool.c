#include "tensor/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/memory.h"

/* Not /tmp by choice, which is often memory itself. */
static const char *spool_folder(void) {
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
}

static bool blame_file(Ctx *c) {
    if (c->error.kind != ERR_IO) return false;
    c->error.kind = ERR_MEMORY;
    error_prefix(c, "out of memory (the budget is %s), and a temporary file failed: ",
                 size_text((double)mem_limit()).text);
    error_hint(c, "raise --memory, or set TMPDIR to a folder with more room");
    return false;
}

static int open_nameless(const char *folder) {
#ifdef O_TMPFILE
    int nameless = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
    if (nameless >= 0) return nameless;
#endif
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/tns-XXXXXX", folder);
    int fd = mkstemp(name);
    if (fd >= 0) unlink(name);
    return fd;
}

static bool move_to_disk(Ctx *c, Spool *spool) {
    spool->fd = open_nameless(spool_folder());
    spool->on_disk = spool->fd >= 0;
    bool ok = (spool->on_disk || refuse_errno(c)) &&
              (!spool->size || descriptor_write(c, spool->fd, spool->memory->data, spool->size));
    buffer_release(spool->memory);
    spool->memory = NULL;
    return ok || blame_file(c);
}

static bool stays_in_memory(size_t size) { return size <= SPOOL_SMALL || buffer_can_keep(size); }

bool spool_expect(Ctx *c, Spool *spool, size_t total) {
    spool->total = total;
    if (stays_in_memory(total)) return (spool->memory = buffer_new(c, total)) != NULL;
    if (!move_to_disk(c, spool)) return false;
    return (descriptor_reserve(c, spool->fd, 0, total) &&
            (!ftruncate(spool->fd, (off_t)total) || refuse_errno(c))) ||
           blame_file(c);
}

static bool grow(Ctx *c, Spool *spool, size_t size) {
    if (!spool->memory) return (spool->memory = buffer_new(c, size)) != NULL;
    spool->memory->size = spool->on_disk ? 0 : spool->size; /* all that is worth copying */
    return buffer_resize(c, spool->memory, size);
}

char *spool_room(Ctx *c, Spool *spool, size_t size) {
    size_t capacity = spool->memory ? spool->memory->capacity : 0;
    if (!spool->on_disk && (!spool->memory || spool->size + size > capacity)) {
        size_t wanted = spool->size + spool->size / 2 + size;
        /* Growing may copy, so there must be room for the new beside the old. */
        if (!(stays_in_memory(wanted) ? grow(c, spool, wanted) : move_to_disk(c, spool)))
            return NULL;
    }
    if (!spool->on_disk) return spool->memory->data + spool->size;
    return grow(c, spool, size) ? spool->memory->data : NULL;
}

static bool append_to_file(Ctx *c, Spool *spool, const char *bytes, size_t size) {
    spool->size += size;
    return descriptor_write(c, spool->fd, bytes, size) || blame_file(c);
}

bool spool_advance(Ctx *c, Spool *spool, size_t size) {
    if (spool->on_disk) return append_to_file(c, spool, spool->memory->data, size);
    spool->size += size;
    return true;
}

bool spool_write(Ctx *c, void *state, const void *bytes, size_t size) {
    Spool *spool = state;
    if (spool->on_disk) return append_to_file(c, spool, bytes, size);
    char *room = spool_room(c, spool, size);
    if (room && size) memcpy(room, bytes, size);
    return room && spool_advance(c, spool, size);
}

Buffer *spool_contents(Ctx *c, Spool *spool) {
    size_t size = spool->total ? spool->total : spool->size;
    if (spool->on_disk) {
        if (!spool->mapping) spool->mapping = buffer_map(c, spool->fd, size);
        return spool->mapping;
    }
    if (!spool->memory && !grow(c, spool, 0)) return NULL;
    spool->memory->size = size;
    return spool->memory;
}

void spool_close(Spool *spool) {
    if (spool->on_disk) close(spool->fd);
    buffer_release(spool->memory);
    buffer_release(spool->mapping);
    *spool = (Spool){0};
}
