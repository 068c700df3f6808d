/* deflate.h: zlib as a layer over an input or an output, for gzip files and zip members. */
#pragma once

#include "io/input.h"
#include "io/output.h"

/* What a zip archive says of a member's contents. */
typedef struct {
    uint64_t size;
    uint32_t crc;
} Checksum;

void checksum_add(Checksum *sum, const void *bytes, size_t size);

/* Refuses stored bytes that do not match. */
bool checksum_verify(Ctx *c, const Buffer *bytes, Checksum stated);

/* Makes `in` give the inflated form of what it would have given: gzip, or else the zip member that
 * `stated` describes. A member is stopped as soon as it outgrows its stated size. */
bool input_gunzip(Ctx *c, Input *in);
bool input_inflate(Ctx *c, Input *in, Checksum stated);

/* An output that compresses into `below`. Closing frees it, and finishes the stream if `ok`. */
Output *deflater_open(Ctx *c, Output *below, bool gzip);
bool deflater_close(Ctx *c, Output *deflater, bool ok);
