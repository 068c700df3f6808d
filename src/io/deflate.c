#include "io/deflate.h"

#include <inttypes.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/threads.h"
#include "tensor/pager.h"

enum {
    GZIP_WINDOW = MAX_WBITS + 16,
    RAW_WINDOW = -MAX_WBITS,
    MEMORY_LEVEL = 8,
    CHUNK = 1 << 16,
    MOST_AT_ONCE = 1 << 22, /* zlib counts in 32 bits, and an interrupt must be noticed */
    CRC_PIECES = 64,
    CRC_PIECE_BYTES = 1 << 20,
};

static size_t at_once(size_t size) { return size < MOST_AT_ONCE ? size : MOST_AT_ONCE; }

/* Checksums */

void checksum_add(Checksum *sum, const void *bytes, size_t size) {
    if (size) sum->crc = (uint32_t)crc32_z(sum->crc, bytes, size);
    sum->size += size;
}

static bool checksums_agree(Ctx *c, Checksum found, Checksum stated) {
    if (found.size != stated.size)
        return refuse(c, ERR_IO, "the data is corrupt: it is %s than the stated %" PRIu64 " bytes",
                      found.size > stated.size ? "longer" : "shorter", stated.size);
    return found.crc == stated.crc || refuse(c, ERR_IO, "the data is corrupt: its CRC is wrong");
}

typedef struct {
    Bytes bytes;
    int64_t count;
    Checksum pieces[CRC_PIECES];
} CrcJob;

static void sum_piece(void *state, int64_t index, int worker) {
    (void)worker;
    CrcJob *job = state;
    size_t share = bytes_size(job->bytes) / (size_t)job->count;
    const char *start = job->bytes.at + share * (size_t)index;
    checksum_add(&job->pieces[index], start,
                 index + 1 < job->count ? share : (size_t)(job->bytes.end - start));
}

static bool add_in_parallel(Ctx *c, Checksum *sum, Bytes bytes) {
    size_t size = bytes_size(bytes);
    CrcJob job = {.bytes = bytes, .count = (int64_t)(size / CRC_PIECE_BYTES) + 1};
    if (!parallel_for(c, job.count, workers_for((double)size), sum_piece, &job)) return false;
    for (int64_t i = 0; i < job.count; i++)
        sum->crc =
            (uint32_t)crc32_combine(sum->crc, job.pieces[i].crc, (z_off_t)job.pieces[i].size);
    sum->size += size;
    return true;
}

bool checksum_verify(Ctx *c, const Buffer *bytes, Checksum stated) {
    Checksum found = {0};
    Progress progress = progress_begin("checking", (double)bytes->size);
    size_t most = mem_piece((size_t)(CRC_PIECES - 1) * CRC_PIECE_BYTES);
    bool ok = true;
    while (ok && found.size < bytes->size) {
        size_t left = bytes->size - found.size, size = left < most ? left : most;
        const char *at = bytes->data + found.size;
        ok = add_in_parallel(c, &found, bytes_at(at, size));
        pager_note(bytes, at, size);
        progress_update(&progress, (double)found.size);
    }
    progress_end(&progress);
    return ok && checksums_agree(c, found, stated);
}

/* zlib's memory is ours. Its `opaque` is the context of the call in progress. */

static void *zlib_allocate(void *c, unsigned count, unsigned size) {
    return mem_alloc(c, (size_t)count * size);
}

static void zlib_free(void *c, void *block) {
    (void)c;
    mem_free(block);
}

static z_stream new_stream(Ctx *c) {
    return (z_stream){.zalloc = zlib_allocate, .zfree = zlib_free, .opaque = c};
}

static bool refuse_stream(Ctx *c, const z_stream *z) {
    return refuse(c, ERR_IO, "the compressed data is corrupt: %s", z->msg ? z->msg : "bad stream");
}

/* Inflating */

typedef struct {
    ByteSource source;
    Input below;
    z_stream z;
    bool gzip, between_streams;
    Checksum stated, found; /* of a zip member; zlib checks gzip's own */
} Inflater;

/* Gzip files may be joined end to end. */
static bool start_next_stream(Ctx *c, Inflater *self, Bytes next) {
    if (!bytes_start(next, LITERAL("\x1f\x8b")))
        return refuse(c, ERR_IO, "there are leftover bytes after the end of the gzip data");
    self->between_streams = false;
    return inflateReset(&self->z) == Z_OK || refuse_stream(c, &self->z);
}

static bool inflater_read(Ctx *c, ByteSource *source, char *into, size_t room, size_t *got) {
    Inflater *self = (Inflater *)source;
    z_stream *z = &self->z;
    z->opaque = c;
    z->next_out = (Bytef *)into;
    z->avail_out = (uInt)at_once(room);
    for (*got = 0; !*got; *got = (size_t)((char *)z->next_out - into)) {
        Bytes next;
        if (!keep_going(c) || !input_peek(c, &self->below, CHUNK, &next)) return false;
        if (self->between_streams) {
            if (!self->gzip) return checksums_agree(c, self->found, self->stated);
            if (next.at == next.end) return true;
            if (!start_next_stream(c, self, next)) return false;
        }
        z->next_in = (const Bytef *)next.at;
        z->avail_in = (uInt)bytes_size(next);
        int status = inflate(z, Z_NO_FLUSH);
        input_skip(&self->below, bytes_size(next) - z->avail_in);
        if (status == Z_BUF_ERROR) return refuse(c, ERR_IO, "the compressed data is cut short");
        if (status != Z_OK && status != Z_STREAM_END) return refuse_stream(c, z);
        self->between_streams = status == Z_STREAM_END;
    }
    if (self->gzip) return true;
    checksum_add(&self->found, into, *got);
    return self->found.size <= self->stated.size || checksums_agree(c, self->found, self->stated);
}

static void inflater_close(ByteSource *source) {
    Inflater *self = (Inflater *)source;
    inflateEnd(&self->z);
    input_close(&self->below);
}

static bool add_inflater(Ctx *c, Input *in, bool gzip, Checksum stated) {
    Inflater *self = mem_alloc(c, sizeof *self);
    if (!self) return false;
    *self = (Inflater){.source = {.read = inflater_read, .close = inflater_close},
                       .below = *in,
                       .z = new_stream(c),
                       .gzip = gzip,
                       .stated = stated};
    *in = (Input){.source = &self->source};
    return inflateInit2(&self->z, gzip ? GZIP_WINDOW : RAW_WINDOW) == Z_OK ||
           refuse_stream(c, &self->z);
}

bool input_gunzip(Ctx *c, Input *in) { return add_inflater(c, in, true, (Checksum){0}); }
bool input_inflate(Ctx *c, Input *in, Checksum stated) {
    return add_inflater(c, in, false, stated);
}

/* Deflating */

typedef struct {
    Output output;
    Output *below;
    z_stream z;
} Deflater;

static bool pump(Ctx *c, Deflater *self, int flush) {
    do {
        Bytef chunk[CHUNK];
        self->z.next_out = chunk;
        self->z.avail_out = sizeof chunk;
        deflate(&self->z, flush);
        if (!keep_going(c) ||
            !output_write(c, self->below, chunk, sizeof chunk - self->z.avail_out))
            return false;
    } while (!self->z.avail_out);
    return true;
}

static bool deflater_drain(Ctx *c, Output *output, const char *bytes, size_t size) {
    Deflater *self = (Deflater *)output;
    for (size_t done = 0; done < size; done += MOST_AT_ONCE) {
        self->z.next_in = (const Bytef *)bytes + done;
        self->z.avail_in = (uInt)at_once(size - done);
        if (!pump(c, self, Z_NO_FLUSH)) return false;
    }
    return true;
}

Output *deflater_open(Ctx *c, Output *below, bool gzip) {
    Deflater *self = mem_zeroed(c, 1, sizeof *self);
    if (!self) return NULL;
    self->output.drain = deflater_drain;
    self->below = below;
    self->z = new_stream(c);
    if (deflateInit2(&self->z, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip ? GZIP_WINDOW : RAW_WINDOW,
                     MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK)
        return &self->output;
    mem_free(self);
    return fail(c, ERR_IO, "zlib cannot start");
}

bool deflater_close(Ctx *c, Output *deflater, bool ok) {
    Deflater *self = (Deflater *)deflater;
    ok = ok && output_flush(c, deflater) && pump(c, self, Z_FINISH);
    deflateEnd(&self->z);
    mem_free(self);
    return ok;
}
