/* shared_file.h: a mapped file that the leader names, so that each peer can map it for itself. */
#pragma once

#include <limits.h>

#include "tensor/buffer.h"

/* Nodes do not agree on the numbers of devices, so a file is known by its size and its time. */
typedef struct {
    int64_t size, seconds, nanoseconds;
    uint64_t inode; /* the leader's, which tells one file at a path from the next */
} Stamp;

typedef struct {
    Stamp stamp;
    char path[PATH_MAX];
} SharedFile;

/* Whether `buffer` lies in a file that still has its name. If so, `file` may be given that. */
bool shared_file_of(const Buffer *buffer, SharedFile *file);

/* Borrowed, until the next call. The latest few stay mapped, for the next turn of a loop. */
Buffer *shared_file_map(Ctx *c, const SharedFile *file);
void shared_files_close(void);
