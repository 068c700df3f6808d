/* map_guard.h: notices when another program changes a file that is mapped.
 * Reading past the last page of a file raises SIGBUS, but a smaller cut or a rewrite would only
 * give other numbers. So the file's size and time are looked at on both sides of a spell of
 * reading: before it starts, and before anything that came of it leaves the process. A file that
 * has been replaced by another, deleted or appended to still holds what was mapped.
 * For the main thread only. */
#pragma once

#include <sys/stat.h>

#include "tensor/buffer.h"

/* Starts to watch, and admits. `info` is from before `fd` was mapped; "-" is standard input. */
bool map_guard(Ctx *c, Buffer *mapping, int fd, const struct stat *info, const char *path);

bool map_guard_admit_file(Ctx *c, struct Guard *guard);

/* Call before reading any buffer that may lie in a file. It may be NULL. */
static inline bool map_guard_admit(Ctx *c, const Buffer *buffer) {
    if (buffer) buffer = buffer_owner(buffer);
    return !buffer || !buffer->guard || map_guard_admit_file(c, buffer->guard);
}

/* Ends the spell: call it before a result or an error gets out, while nothing is being read. False
 * if a file has changed since it was admitted. That replaces any error that it may have caused. */
bool map_guard_check(Ctx *c);

/* The same for output that comes line by line, where a check costs more than a line: after the
 * first few, most calls leave the spell open, for a later check to end. */
bool map_guard_check_often(Ctx *c);

/* The path at which the file that `buffer` lies in can still be found, and its status; or NULL. */
const char *map_guard_path(const Buffer *buffer, struct stat *now);

/* The quoted name of the file that is mapped at `address`, or NULL. Safe in a signal handler. */
const char *map_guard_name_at(const void *address);

/* For buffer.c: a mapping is about to go. */
void map_guard_forget(Buffer *mapping);
