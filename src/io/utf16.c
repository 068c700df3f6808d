#include "io/utf16.h"

static uint32_t unit_at(const char *at, bool big_endian) {
    return (uint32_t)(unsigned char)at[!big_endian] << 8 | (unsigned char)at[big_endian];
}

static Buffer *convert(Ctx *c, Bytes wide, bool big_endian) {
    if (bytes_size(wide) % 2) return fail(c, ERR_IO, "the UTF-16 text is cut short");
    Buffer *narrow = buffer_new(c, bytes_size(wide) / 2 * 3);
    if (!narrow) return NULL;
    for (narrow->size = 0; wide.at < wide.end; wide.at += 2) {
        uint32_t code = unit_at(wide.at, big_endian);
        uint32_t pair =
            bytes_size(wide) > 2 ? join_surrogates(code, unit_at(wide.at + 2, big_endian)) : 0;
        if (pair) code = pair, wide.at += 2;
        narrow->size += put_utf8(narrow->data + narrow->size, code);
    }
    return narrow;
}

bool input_to_utf8(Ctx *c, Input *in) {
    Bytes head;
    if (!input_peek(c, in, 3, &head)) return false;
    if (bytes_are(head, "\xef\xbb\xbf")) input_skip(in, 3);
    bool big_endian = bytes_start(head, LITERAL("\xfe\xff"));
    if (!big_endian && !bytes_start(head, LITERAL("\xff\xfe"))) return true;
    input_skip(in, 2);
    Buffer *wide = input_take_rest(c, in);
    Buffer *narrow = wide ? convert(c, buffer_bytes(wide), big_endian) : NULL;
    buffer_release(wide);
    input_close(in);
    in->held = narrow;
    return narrow != NULL;
}
