/* zip.h: the zip container, with its 64-bit extensions.
 * It is not left to a library because members must be used where they lie in a mapping, and be
 * written to pipes as they are computed. Only the directory is believed: a zip that was written to
 * a pipe has no sizes anywhere else. */
#pragma once

#include "io/deflate.h"

typedef struct {
    Bytes name;
    unsigned flags, method;
    uint64_t offset; /* of its local header */
    uint64_t packed_size;
    Checksum contents;
} ZipEntry;

bool zip_recognise(Bytes head);

/* Finds the directory, from which zip_next_entry then takes entries until it is empty. */
bool zip_find_directory(Ctx *c, Bytes archive, Bytes *directory);
bool zip_next_entry(Ctx *c, Bytes *directory, ZipEntry *entry);

/* Opens a member. If it is compressed, or `verify` is set, its checksum has been verified by the
 * time that its end is reached. */
bool zip_open_member(Ctx *c, Buffer *archive, const ZipEntry *entry, bool verify, Input *in);

/* Start from {.output, .compress}. Each member is a zip_begin, any zip_writes and a zip_end. */
typedef struct {
    Output *output;
    bool compress;
    Text directory;
    uint64_t count;
    /* The member being written. */
    ZipEntry entry;
    uint64_t data_start;
    Output *deflater;
} ZipWriter;

bool zip_begin(Ctx *c, ZipWriter *zip, Bytes name); /* `name` must last until zip_end */
bool zip_write(Ctx *c, void *zip, const void *bytes, size_t size);
bool zip_end(Ctx *c, ZipWriter *zip);

/* Frees the writer, and ends the archive if `ok`. */
bool zip_close(Ctx *c, ZipWriter *zip, bool ok);
