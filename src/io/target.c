#include "io/target.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "io/bytes.h"

enum { MAX_LINKS = 40, NEW_FILE_MODE = 0666, WORTH_RESERVING = 1 << 20 };

/* Whatever these lead to is held open by someone, who would not see a replacement. */
static bool names_descriptor(const char *path) {
    Bytes name = bytes_of(path);
    return bytes_are(name, "/dev/stdout") || bytes_are(name, "/dev/stderr") ||
           bytes_start(name, LITERAL("/dev/fd/")) || bytes_start(name, LITERAL("/proc/"));
}

bool target_is_stream(const char *path) {
    struct stat info;
    return !strcmp(path, "-") || names_descriptor(path) ||
           (!stat(path, &info) && !S_ISREG(info.st_mode));
}

static size_t folder_length(const Text *path) {
    const char *slash = strrchr(path->bytes, '/');
    return slash ? (size_t)(slash + 1 - path->bytes) : 0;
}

/* Unlike realpath, this accepts a link to a file that does not exist yet. */
static bool follow_links(Ctx *c, Text *path) {
    for (int i = 0; i < MAX_LINKS; i++) {
        char link[PATH_MAX];
        ssize_t length = readlink(path->bytes, link, sizeof link);
        if (length <= 0) return true;
        path->length = link[0] == '/' ? 0 : folder_length(path);
        if (!text_add(c, path, link, (size_t)length)) return false;
    }
    errno = ELOOP;
    return refuse_errno(c);
}

/* Tries hidden names beside the target until `create` finds one that is free. */
static bool name_temporary(Ctx *c, Target *target, bool (*create)(Target *, const char *name)) {
    Text name = {0};
    for (unsigned attempt = 0;; attempt++) {
        name.length = 0;
        if (!text_printf(c, &name, "%.*s.tns-%ld-%u", (int)folder_length(&target->path),
                         target->path.bytes, (long)getpid(), attempt))
            break;
        if (create(target, name.bytes)) {
            target->temporary = name;
            return true;
        }
        if (errno != EEXIST) {
            refuse_errno(c);
            break;
        }
    }
    text_free(&name);
    return false;
}

static bool create_named(Target *target, const char *name) {
    target->fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
    return target->fd >= 0;
}

static bool create_nameless(Target *target) {
#ifdef O_TMPFILE
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", (int)folder_length(&target->path), target->path.bytes);
    if (!access("/proc/self/fd", X_OK)) /* link_nameless will need it */
        target->fd = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, NEW_FILE_MODE);
#endif
    return target->fd >= 0;
}

static bool link_nameless(Target *target, const char *name) {
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", target->fd);
    return !linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

/* As far as we may: only root gives files away, and some file systems have no permissions. */
static void inherit_access(int fd, const struct stat *old) {
    mode_t mode = old->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
    if (fchown(fd, old->st_uid, old->st_gid) && fchown(fd, (uid_t)-1, old->st_gid))
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3; /* another group gains nothing */
    fchmod(fd, mode);
}

bool target_open(Ctx *c, Target *target, const char *path) {
    *target = (Target){.fd = -1, .replaces = !target_is_stream(path)};
    if (!target->replaces) {
        fflush(stdout);
        target->fd = strcmp(path, "-") ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC)
                                       : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        return target->fd >= 0 || refuse_errno(c);
    }
    if (!text_puts(c, &target->path, path) || !follow_links(c, &target->path)) return false;
    struct stat old;
    bool exists = !stat(target->path.bytes, &old);
    if (exists ? access(target->path.bytes, W_OK) != 0 : errno != ENOENT) return refuse_errno(c);
    if (!create_nameless(target) && !name_temporary(c, target, create_named)) return false;
    if (exists) inherit_access(target->fd, &old);
    return true;
}

bool target_reserve(Ctx *c, const Target *target, uint64_t offset, uint64_t size) {
    return !target->replaces || size < WORTH_RESERVING ||
           descriptor_reserve(c, target->fd, offset, size);
}

bool target_commit(Ctx *c, Target *target) {
    if (!target->replaces) return true;
    if (!keep_going(c)) return false;
    if (!target->temporary.bytes) {
        if (link_nameless(target, target->path.bytes)) return true;
        if (!name_temporary(c, target, link_nameless)) return false;
    }
    int fd = target->fd; /* a network file system reports its faults on closing */
    target->fd = -1;
    if (close(fd) || rename(target->temporary.bytes, target->path.bytes)) return refuse_errno(c);
    text_free(&target->temporary);
    return true;
}

void target_close(Target *target) {
    if (target->fd >= 0) close(target->fd);
    if (target->temporary.bytes) unlink(target->temporary.bytes);
    text_free(&target->temporary);
    text_free(&target->path);
}
