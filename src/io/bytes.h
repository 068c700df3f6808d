/* bytes.h: a borrowed stretch of a file, and the encodings met in one. */
#pragma once

#include <string.h>

#include "base/text.h"

typedef struct {
    const char *at, *end;
} Bytes;

#define LITERAL(text) bytes_at(text, sizeof(text) - 1)

static inline Bytes bytes_at(const char *at, size_t size) { return (Bytes){at, at + size}; }
static inline Bytes bytes_of(const char *string) { return bytes_at(string, strlen(string)); }
static inline size_t bytes_size(Bytes b) { return (size_t)(b.end - b.at); }

static inline Bytes text_bytes(const Text *text) {
    return bytes_at(text->bytes ? text->bytes : "", text->length);
}

static inline bool bytes_start(Bytes b, Bytes prefix) {
    return bytes_size(b) >= bytes_size(prefix) && !memcmp(b.at, prefix.at, bytes_size(prefix));
}

static inline bool bytes_are(Bytes b, const char *string) {
    return bytes_size(b) == strlen(string) && bytes_start(b, bytes_of(string));
}

/* Steps over `prefix` if it comes next. */
static inline bool bytes_skip(Bytes *b, Bytes prefix) {
    if (!bytes_start(*b, prefix)) return false;
    b->at += bytes_size(prefix);
    return true;
}

static inline bool is_one_of(char byte, const char *set) { return byte && strchr(set, byte); }
static inline bool ends_line(char byte) { return byte == '\n' || byte == '\r'; }
static inline bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

void bytes_skip_space(Bytes *b); /* blanks and line ends */

/* These ignore the case of ASCII letters. */
bool bytes_match(Bytes b, const char *string);
bool bytes_end_with(Bytes b, const char *suffix);

/* Little-endian integers of `size` bytes, at any alignment. put_le gives the end. */
uint64_t get_le(const char *at, int size);
char *put_le(char *at, uint64_t value, int size);

size_t put_utf8(char *out, uint32_t code); /* at most 4 bytes; U+FFFD for what is no character */
bool text_add_character(Ctx *c, Text *text, uint32_t code);

/* Adds `b` as UTF-8. If it is not that already, it is taken for Windows-1252. */
bool text_add_as_utf8(Ctx *c, Text *text, Bytes b);

/* The character of a UTF-16 surrogate pair, or 0 if these are not one. */
uint32_t join_surrogates(uint32_t high, uint32_t low);

/* Reads exactly `digits` hexadecimal digits. */
bool bytes_take_hex(Bytes *b, int digits, uint32_t *value);

/* For messages: quoted, shortened, and with no control codes. */
typedef struct {
    char text[96];
} Excerpt;
Excerpt excerpt(Bytes b);
