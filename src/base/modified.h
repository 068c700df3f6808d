/* modified.h: when a file was last written, for which macOS has a name of its own. */
#pragma once

#include <sys/stat.h>
#include <time.h>

static inline struct timespec modified_at(const struct stat *info) {
#ifdef __APPLE__
    return info->st_mtimespec;
#else
    return info->st_mtim;
#endif
}
