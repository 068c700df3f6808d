#include "io/bytes.h"

#include <stdio.h>
#include <strings.h>

#include "base/utf8.h"

enum { REPLACEMENT = 0xfffd, HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATES = 0x400 };

void bytes_skip_space(Bytes *b) {
    while (b->at < b->end && (*b->at == ' ' || (*b->at >= '\t' && *b->at <= '\r'))) b->at++;
}

bool bytes_match(Bytes b, const char *string) {
    return bytes_size(b) == strlen(string) && !strncasecmp(b.at, string, bytes_size(b));
}

bool bytes_end_with(Bytes b, const char *suffix) {
    size_t length = strlen(suffix);
    return bytes_size(b) >= length && bytes_match((Bytes){b.end - length, b.end}, suffix);
}

uint64_t get_le(const char *at, int size) {
    uint64_t value = 0;
    while (size--) value = value << 8 | (unsigned char)at[size];
    return value;
}

char *put_le(char *at, uint64_t value, int size) {
    for (; size--; value >>= 8) *at++ = (char)(value & 0xff);
    return at;
}

static bool bytes_are_utf8(Bytes b) {
    uint32_t code;
    for (size_t length; b.at < b.end; b.at += length)
        if (!(length = utf8_decode(b.at, bytes_size(b), &code))) return false;
    return true;
}

size_t put_utf8(char *out, uint32_t code) {
    return utf8_encode(utf8_can_encode(code) ? code : REPLACEMENT, out);
}

bool text_add_character(Ctx *c, Text *text, uint32_t code) {
    char encoded[UTF8_MAX_BYTES];
    return text_add(c, text, encoded, put_utf8(encoded, code));
}

/* It differs from Latin-1 only where that has control codes. */
static uint32_t from_windows_1252(unsigned char byte) {
    static const uint16_t codes[] = {
        0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008d, 0x017d, 0x008f, 0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178};
    return byte >= 0x80 && byte < 0xa0 ? codes[byte - 0x80] : byte;
}

bool text_add_as_utf8(Ctx *c, Text *text, Bytes b) {
    if (bytes_are_utf8(b)) return text_add(c, text, b.at, bytes_size(b));
    for (; b.at < b.end; b.at++)
        if (!text_add_character(c, text, from_windows_1252((unsigned char)*b.at))) return false;
    return true;
}

uint32_t join_surrogates(uint32_t high, uint32_t low) {
    high -= HIGH_SURROGATE, low -= LOW_SURROGATE;
    return high < SURROGATES && low < SURROGATES ? 0x10000 + high * SURROGATES + low : 0;
}

bool bytes_take_hex(Bytes *b, int digits, uint32_t *value) {
    for (*value = 0; digits--; b->at++) {
        if (b->at == b->end) return false;
        int letter = *b->at | 0x20;
        if (!is_digit(*b->at) && (letter < 'a' || letter > 'f')) return false;
        *value = *value << 4 | (uint32_t)(is_digit(*b->at) ? *b->at - '0' : letter - 'a' + 10);
    }
    return true;
}

Excerpt excerpt(Bytes b) {
    Excerpt shown = {"'"};
    char *out = shown.text + 1, *full = shown.text + sizeof shown.text - sizeof "1234...'";
    while (b.at < b.end && out < full) {
        uint32_t code;
        size_t length = utf8_decode(b.at, bytes_size(b), &code);
        if (code == '\t') code = ' ';
        if (!length || is_control_code(code)) code = REPLACEMENT;
        out += put_utf8(out, code);
        b.at += length ? length : 1;
    }
    snprintf(out, sizeof "...'", "%s'", b.at < b.end ? "..." : "");
    return shown;
}
