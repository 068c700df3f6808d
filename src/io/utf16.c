#include "io/utf16.h"

#include "base/memory.h"

enum { WIDE_PIECE = 1 << 16 };

typedef struct {
    ByteSource source;
    Input below;
    bool big_endian;
    Bytes waiting; /* converted, but not yet asked for */
    char converted[WIDE_PIECE / 2 * 3];
} Narrower;

static uint32_t unit_at(const char *at, bool big_endian) {
    return (uint32_t)(unsigned char)at[!big_endian] << 8 | (unsigned char)at[big_endian];
}

static bool convert_piece(Ctx *c, Narrower *self) {
    Bytes wide;
    if (!input_peek(c, &self->below, WIDE_PIECE, &wide)) return false;
    if (bytes_size(wide) % 2) return refuse(c, ERR_IO, "the UTF-16 text is cut short");
    /* The last unit waits for the next piece, where the rest of its pair may be. */
    const char *at = wide.at, *stop = wide.end - (bytes_size(wide) == WIDE_PIECE ? 2 : 0);
    char *out = self->converted;
    for (bool big_endian = self->big_endian; at < stop; at += 2) {
        uint32_t code = unit_at(at, big_endian);
        if (code < 0x80) {
            *out++ = (char)code;
            continue;
        }
        uint32_t pair = wide.end - at > 2 ? join_surrogates(code, unit_at(at + 2, big_endian)) : 0;
        if (pair) code = pair, at += 2;
        out += put_utf8(out, code);
    }
    input_skip(&self->below, (size_t)(at - wide.at));
    self->waiting = (Bytes){self->converted, out};
    return true;
}

static bool narrower_read(Ctx *c, ByteSource *source, char *into, size_t room, size_t *got) {
    Narrower *self = (Narrower *)source;
    if (self->waiting.at == self->waiting.end && !convert_piece(c, self)) return false;
    *got = bytes_size(self->waiting) < room ? bytes_size(self->waiting) : room;
    memcpy(into, self->waiting.at, *got);
    self->waiting.at += *got;
    return true;
}

static void narrower_close(ByteSource *source) { input_close(&((Narrower *)source)->below); }

bool input_to_utf8(Ctx *c, Input *in) {
    Bytes head;
    if (!input_peek(c, in, 3, &head)) return false;
    if (bytes_are(head, "\xef\xbb\xbf")) input_skip(in, 3);
    bool big_endian = bytes_start(head, LITERAL("\xfe\xff"));
    if (!big_endian && !bytes_start(head, LITERAL("\xff\xfe"))) return true;
    input_skip(in, 2);
    Narrower *self = mem_zeroed(c, 1, sizeof *self);
    if (!self) return false;
    self->source = (ByteSource){.read = narrower_read, .close = narrower_close};
    self->below = *in;
    self->big_endian = big_endian;
    *in = (Input){.source = &self->source};
    return true;
}
