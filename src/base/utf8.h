/* utf8.h: characters in UTF-8. Any bytes are accepted: a character is a byte and the
 * continuation bytes that follow it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { UTF8_MAX_BYTES = 4 };

static inline bool utf8_continues(char byte) { return ((unsigned char)byte & 0xc0) == 0x80; }

/* Where the character after the one at `at` starts. */
static inline size_t utf8_next(const char *bytes, size_t length, size_t at) {
    do at++;
    while (at < length && utf8_continues(bytes[at]));
    return at;
}

static inline size_t utf8_count(const char *bytes, size_t length) {
    size_t count = length > 0;
    for (size_t i = 1; i < length; i++) count += !utf8_continues(bytes[i]);
    return count;
}

static inline bool utf8_can_encode(uint32_t code) {
    return code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
}

/* Gives the number of bytes written. */
static inline size_t utf8_encode(uint32_t code, char *out) {
    static const unsigned char lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, code >>= 6) out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(lead[length] | code);
    return length;
}

/* The strict reading: the length of the well-formed character that starts `bytes`, or 0. */
static inline size_t utf8_decode(const char *bytes, size_t available, uint32_t *code) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    unsigned char lead = (unsigned char)*bytes;
    *code = lead;
    if (lead < 0x80) return 1;
    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc0 || lead > 0xf4 || length > available) return 0;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if (!utf8_continues(bytes[i])) return 0;
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    return *code >= least[length] && utf8_can_encode(*code) ? length : 0;
}

static inline bool is_control_code(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code < 0xa0);
}
