/* target.h: a file that is replaced whole or not at all.
 * The new contents go to a temporary file beside it, which is renamed once it is complete. On Linux
 * that file has no name until then, so not even SIGKILL leaves it behind. Standard output, devices
 * and pipes cannot be replaced, and are written to directly. Nothing waits for the disk. */
#pragma once

#include <limits.h>

#include "base/context.h"

typedef struct {
    int fd;
    bool replaces;            /* then `fd` is a new file, whose every byte is ours */
    char path[PATH_MAX];      /* with symbolic links followed */
    char temporary[PATH_MAX]; /* the new file's name, while it has one of its own */
} Target;

/* Whether `path` is written to directly. "-" is standard output. */
bool target_is_stream(const char *path);

/* Refuses a path that is plainly not to be written, and creates nothing. */
bool target_would_open(Ctx *c, const char *path);

/* Close it afterwards, even if this fails. */
bool target_open(Ctx *c, Target *target, const char *path);

/* Says that `size` bytes will follow `offset`, so that a full disk is noticed before the work. */
bool target_reserve(Ctx *c, const Target *target, uint64_t offset, uint64_t size);

/* A path at which other processes can open the new file. SIGKILL may then leave it behind. */
const char *target_name(Ctx *c, Target *target);

bool target_commit(Ctx *c, Target *target);

/* Discards what has not been committed. */
void target_close(Target *target);

/* Removes the temporary file, if there is one with a name. For a signal that ends the process. */
void target_abandon(void);
