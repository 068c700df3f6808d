#include "plan/cluster/shared_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/modified.h"
#include "base/printable.h"
#include "tensor/map_guard.h"

static struct {
    SharedFile file;
    Buffer *mapping;
} recent[8];

static Stamp stamp_of(const struct stat *info, uint64_t inode) {
    struct timespec modified = modified_at(info);
    return (Stamp){info->st_size, modified.tv_sec, modified.tv_nsec, inode};
}

bool shared_file_of(const Buffer *buffer, SharedFile *file) {
    struct stat info;
    const char *path = map_guard_path(buffer, &info);
    if (!path || !file) return path != NULL;
    file->stamp = stamp_of(&info, info.st_ino);
    return realpath(path, file->path) != NULL;
}

static Buffer *map_anew(Ctx *c, const SharedFile *file) {
    struct stat info;
    Buffer *mapping = NULL;
    int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &info)) {
        refuse_errno(c);
    } else {
        Stamp stamp = stamp_of(&info, file->stamp.inode);
        if (memcmp(&stamp, &file->stamp, sizeof stamp) != 0)
            refuse(c, ERR_IO, "its size or its time is not what rank 0 saw");
        else if ((mapping = buffer_map(c, fd, (size_t)info.st_size)))
            map_guard(c, mapping, fd, &info, file->path);
    }
    if (fd >= 0) close(fd);
    if (!failed(c)) return mapping;

    Text label = {0};
    if (text_add_path(&(Ctx){0}, &label, file->path, ""))
        error_prefix(c, "cannot read %s: ", label.bytes);
    text_free(&label);
    if (c->error.kind == ERR_IO) error_hint(c, "every rank must find the same file at that path");
    buffer_release(mapping);
    return NULL;
}

Buffer *shared_file_map(Ctx *c, const SharedFile *file) {
    static size_t oldest;
    for (size_t i = 0; i < COUNT_OF(recent); i++)
        if (recent[i].mapping && !memcmp(&recent[i].file.stamp, &file->stamp, sizeof(Stamp)) &&
            !strcmp(recent[i].file.path, file->path))
            return recent[i].mapping;
    Buffer *mapping = map_anew(c, file);
    if (!mapping) return NULL;
    size_t place = oldest++ % COUNT_OF(recent);
    buffer_release(recent[place].mapping);
    recent[place].file = *file;
    return recent[place].mapping = mapping;
}

void shared_files_close(void) {
    for (size_t i = 0; i < COUNT_OF(recent); i++) {
        buffer_release(recent[i].mapping);
        recent[i].mapping = NULL;
    }
}
