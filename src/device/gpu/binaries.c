#include "device/gpu/binaries.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/descriptor.h"

/* Keys that share a file take it from each other, which bounds the cache. */
enum { MOST_FILES = 1 << 14, LARGEST_FILE = 1 << 26 };

static uint32_t checksum(const char *bytes, size_t length) {
    return (uint32_t)crc32_z(0, (const Bytef *)bytes, length);
}

static bool is_set(const char *variable) { return variable && *variable; }

/* False if there is to be no cache, as with an empty TNS_CACHE. */
static bool find_path(char path[PATH_MAX], const Text *key) {
    const char *own = getenv("TNS_CACHE"), *caches = getenv("XDG_CACHE_HOME"),
               *home = getenv("HOME");
    const char *root = own ? own : is_set(caches) ? caches : home;
    const char *below = own ? "" : is_set(caches) ? "/tns" : "/.cache/tns";
    return is_set(root) && snprintf(path, PATH_MAX, "%s%s/%04x.kernel", root, below,
                                    checksum(key->bytes, key->length) % MOST_FILES) < PATH_MAX - 8;
}

/* Code is taken only from a file of the user's own. */
static bool read_whole(const char *path, Text *contents) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return false;
    struct stat status;
    char block[1 << 14];
    Ctx c = {0};
    bool ok = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
              status.st_size <= LARGEST_FILE;
    for (size_t got = 1; ok && got;)
        ok = descriptor_read(&c, fd, block, sizeof block, &got) &&
             text_add(&c, contents, block, got);
    close(fd);
    return ok;
}

uint32_t binaries_load(const Text *key, Text *binary) {
    char path[PATH_MAX];
    Text file = {0};
    uint32_t sum = 0;
    size_t start = sizeof sum + key->length + 1;
    if (find_path(path, key) && read_whole(path, &file) && file.length > start &&
        memcmp(file.bytes + sizeof sum, key->bytes, key->length + 1) == 0) {
        memcpy(&sum, file.bytes, sizeof sum);
        if (sum != checksum(file.bytes + start, file.length - start) ||
            !text_add(&(Ctx){0}, binary, file.bytes + start, file.length - start))
            sum = 0;
    }
    text_free(&file);
    return sum;
}

static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
}

void binaries_store(const Text *key, const Text *binary, uint32_t loaded) {
    char path[PATH_MAX], temporary[PATH_MAX];
    uint32_t sum = checksum(binary->bytes, binary->length);
    if (!binary->length || sum == loaded || !find_path(path, key)) return;
    make_folders(path);
    stpcpy(stpcpy(temporary, path), ".XXXXXX");
    int fd = mkstemp(temporary);
    if (fd < 0) return;
    Ctx c = {0};
    bool ok = descriptor_write(&c, fd, (const char *)&sum, sizeof sum) &&
              descriptor_write(&c, fd, key->bytes, key->length + 1) &&
              descriptor_write(&c, fd, binary->bytes, binary->length);
    if (close(fd) != 0 || !ok || rename(temporary, path) != 0) unlink(temporary);
}
