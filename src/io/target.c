#include "io/target.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include "base/descriptor.h"
#include "base/interrupt.h"
#include "io/bytes.h"

enum { MAX_LINKS = 40, NEW_FILE_MODE = 0666, PRIVATE_MODE = 0600, WORTH_RESERVING = 1 << 20 };

/* A program may save while its result is being saved, but that goes no deeper. */
static const char *_Atomic named_temporaries[2];

/* Whatever these lead to is held open by someone, who would not see a replacement. */
static bool names_descriptor(const char *path) {
    Bytes name = bytes_of(path);
    return bytes_are(name, "/dev/stdout") || bytes_are(name, "/dev/stderr") ||
           bytes_start(name, LITERAL("/dev/fd/")) || bytes_start(name, LITERAL("/proc/"));
}

/* Puts `name` in place of the last part of `path`, or of all of it if `name` is absolute. */
static bool replace_name(char path[PATH_MAX], const char *name) {
    const char *slash = name[0] == '/' ? NULL : strrchr(path, '/');
    int kept = slash ? (int)(slash + 1 - path) : 0;
    errno = ENAMETOOLONG;
    return snprintf(path + kept, (size_t)(PATH_MAX - kept), "%s", name) < PATH_MAX - kept;
}

/* Unlike realpath, this accepts a link to a file that does not exist yet. */
static bool follow_links(const char *start, char path[PATH_MAX]) {
    path[0] = '\0';
    if (!replace_name(path, start)) return false;
    for (int i = 0; i < MAX_LINKS; i++) {
        char link[PATH_MAX + 1];
        ssize_t length = names_descriptor(path) ? 0 : readlink(path, link, PATH_MAX);
        if (length <= 0) return true;
        link[length] = '\0';
        if (!replace_name(path, link)) return false;
    }
    errno = ELOOP;
    return false;
}

bool target_is_stream(const char *path) {
    struct stat info;
    char end[PATH_MAX];
    return !strcmp(path, "-") || (follow_links(path, end) && names_descriptor(end)) ||
           (!stat(path, &info) && !S_ISREG(info.st_mode));
}

static void forget_temporary(Target *target) {
    for (size_t i = 0; i < COUNT_OF(named_temporaries); i++)
        if (named_temporaries[i] == target->temporary) named_temporaries[i] = NULL;
    target->temporary[0] = '\0';
}

static bool link_nameless(const Target *target, const char *name) {
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", target->fd);
    return !linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

/* Gives the new file a hidden name beside the target. If it is not open yet, creates it. */
static bool name_temporary(Target *target, mode_t mode) {
    for (unsigned attempt = 0;; attempt++) {
        char name[48], *path = memcpy(target->temporary, target->path, PATH_MAX);
        snprintf(name, sizeof name, ".tns-%ld-%u", (long)getpid(), attempt);
        if (replace_name(path, name)) {
            named_temporaries[named_temporaries[0] != NULL] = path;
            if (target->fd >= 0
                    ? link_nameless(target, path)
                    : (target->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)) >= 0)
                return true;
        }
        forget_temporary(target);
        if (errno != EEXIST) return false;
    }
}

static bool create_temporary(Target *target, mode_t mode) {
#ifdef O_TMPFILE
    char folder[PATH_MAX];
    memcpy(folder, target->path, PATH_MAX);
    if (replace_name(folder, ".") && !access("/proc/self/fd", X_OK)) /* for link_nameless */
        target->fd = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
#endif
    return target->fd >= 0 || name_temporary(target, mode);
}

/* With a list, the group's bits are a ceiling for its entries; without, they would be a grant. */
static void inherit_access_list(const Target *target) {
#ifdef __linux__
    static const char attribute[] = "system.posix_acl_access";
    char list[XATTR_SIZE_MAX];
    ssize_t size = getxattr(target->path, attribute, list, sizeof list);
    if (size > 0)
        fsetxattr(target->fd, attribute, list, (size_t)size, 0);
    else
        fremovexattr(target->fd, attribute); /* the folder's default */
#else
    (void)target;
#endif
}

/* As far as we may: only root gives files away, and some file systems have no permissions. */
static void inherit_access(const Target *target, const struct stat *old) {
    mode_t mode = old->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
    if (fchown(target->fd, old->st_uid, old->st_gid) && fchown(target->fd, (uid_t)-1, old->st_gid))
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3; /* another group gains nothing */
    inherit_access_list(target);
    fchmod(target->fd, mode);
}

bool target_would_open(Ctx *c, const char *path) {
    char end[PATH_MAX];
    return target_is_stream(path) ||
           (follow_links(path, end) && (!access(end, W_OK) || errno == ENOENT) &&
            replace_name(end, ".") && !access(end, W_OK)) ||
           refuse_errno(c);
}

bool target_open(Ctx *c, Target *target, const char *path) {
    *target = (Target){.fd = -1, .replaces = !target_is_stream(path)};
    if (!target->replaces) {
        fflush(stdout);
        target->fd = strcmp(path, "-") ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC)
                                       : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        return target->fd >= 0 || refuse_errno(c);
    }
    if (!follow_links(path, target->path)) return refuse_errno(c);
    struct stat old;
    bool exists = !stat(target->path, &old);
    if (exists ? access(target->path, W_OK) != 0 : errno != ENOENT) return refuse_errno(c);
    if (!create_temporary(target, exists ? PRIVATE_MODE : NEW_FILE_MODE)) return refuse_errno(c);
    if (exists) inherit_access(target, &old);
    return true;
}

bool target_reserve(Ctx *c, const Target *target, uint64_t offset, uint64_t size) {
    return !target->replaces || size < WORTH_RESERVING ||
           descriptor_reserve(c, target->fd, offset, size);
}

const char *target_name(Ctx *c, Target *target) {
    bool is_named = target->temporary[0] || name_temporary(target, 0) || refuse_errno(c);
    return is_named ? target->temporary : NULL;
}

bool target_commit(Ctx *c, Target *target) {
    if (!target->replaces) return true;
    if (!keep_going(c)) return false;
    if (!target->temporary[0]) {
        if (link_nameless(target, target->path)) return true;
        if (!name_temporary(target, 0)) return refuse_errno(c);
    }
    int fd = target->fd; /* a network file system reports its faults on closing */
    target->fd = -1;
    if (close(fd) || rename(target->temporary, target->path)) return refuse_errno(c);
    forget_temporary(target);
    return true;
}

void target_close(Target *target) {
    if (target->fd >= 0) close(target->fd);
    if (target->temporary[0]) unlink(target->temporary);
    forget_temporary(target);
}

void target_abandon(void) {
    for (size_t i = 0; i < COUNT_OF(named_temporaries); i++) {
        const char *path = named_temporaries[i];
        if (path) unlink(path);
    }
}
