/* descriptor.h: read and write, made to cope with signals, short counts and non-blocking pipes. */
#pragma once

#include "base/context.h"

/* Waits for at least one byte; `*got` is 0 at the end. */
bool descriptor_read(Ctx *c, int fd, char *into, size_t room, size_t *got);

bool descriptor_write(Ctx *c, int fd, const char *bytes, size_t size);

/* Makes an error of errno. Always false. */
bool refuse_errno(Ctx *c);

/* Says that a file is about to grow by `size` bytes. Refuses if its disk lacks the room. */
bool descriptor_reserve(Ctx *c, int fd, uint64_t offset, uint64_t size);
