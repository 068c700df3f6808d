/* literal.c: the values of number and string tokens. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "syntax/parse.h"

static int digit_value(char digit) {
    return isdigit((unsigned char)digit) ? digit - '0' : tolower((unsigned char)digit) - 'a' + 10;
}

Ast *ast_integer(Parser *p, Token token) {
    Ast *node = ast_leaf(p, AST_INTEGER, token.span);
    Chars text = token_text(p, token);
    int prefix = text.length > 2 ? tolower((unsigned char)text.bytes[1]) : 0;
    int base = prefix == 'x' ? 16 : prefix == 'o' ? 8 : prefix == 'b' ? 2 : 10;
    __extension__ unsigned __int128 value = 0, largest = ~value >> 1;
    for (size_t i = base == 10 ? 0 : 2; i < text.length; i++) {
        if (text.bytes[i] == '_') continue;
        unsigned digit = (unsigned)digit_value(text.bytes[i]);
        if (value > (largest - digit) / (unsigned)base) {
            refuse_at(p->c, token.span, ERR_LIMIT, "this integer does not fit in 127 bits");
            error_hint(p->c, "a decimal point makes it a float");
            break;
        }
        value = value * (unsigned)base + digit;
    }
    node->integer = __extension__(__int128) value;
    return node;
}

Ast *ast_float(Parser *p, AstKind kind, Token token) {
    Ast *node = ast_leaf(p, kind, token.span);
    Chars text = token_text(p, token);
    char *digits = arena_alloc(p->c, p->arena, text.length + 1);
    if (!digits) return node;
    for (size_t i = 0, used = 0; i < text.length; i++)
        if (text.bytes[i] != '_') digits[used++] = text.bytes[i];
    node->real = strtod(digits, NULL);
    return node;
}

/* Reads the digits of \x, \u or \U. Negative if they name no character. */
static int32_t read_code_point(const char *from, const char *end, int digits) {
    if (end - from < digits) return -1;
    uint32_t code = 0;
    for (int i = 0; i < digits; i++) {
        if (!isxdigit((unsigned char)from[i])) return -1;
        code = code * 16 + (uint32_t)digit_value(from[i]);
    }
    return utf8_can_encode(code) ? (int32_t)code : -1;
}

/* `from` follows a backslash. Writes what the escape stands for, and gives where it ends. */
static const char *unescape(Parser *p, const char *from, const char *end, char **to) {
    static const char letters[] = "ntrabfv\\'\"", meanings[] = "\n\t\r\a\b\f\v\\'\"";
    int digits = *from == 'x' ? 2 : *from == 'u' ? 4 : *from == 'U' ? 8 : 0;
    if (digits) {
        int32_t code = read_code_point(from + 1, end, digits);
        if (code < 0) {
            uint32_t at = (uint32_t)(from - 1 - p->text.bytes);
            refuse_at(p->c, (Span){p->source, at, at + 2, at}, ERR_SYNTAX,
                      "'\\%c' needs %d hexadecimal digits that name a character", *from, digits);
            return end;
        }
        *to += utf8_encode((uint32_t)code, *to);
        return from + 1 + digits;
    }
    if (*from >= '0' && *from <= '7') {
        uint32_t code = 0;
        for (int i = 0; i < 3 && from < end && *from >= '0' && *from <= '7'; i++)
            code = code * 8 + (uint32_t)(*from++ - '0');
        *to += utf8_encode(code, *to);
        return from;
    }
    if (*from == '\n') return from + 1;
    const char *letter = memchr(letters, *from, sizeof letters - 1);
    *(*to)++ = letter ? meanings[letter - letters] : '\\';
    return from + (letter != NULL);
}

static Ast *decode(Parser *p, Span span, Chars text, bool doubled_braces) {
    Ast *node = ast_leaf(p, AST_STRING, span);
    char *start = arena_alloc(p->c, p->arena, text.length + 1), *to = start;
    if (!start) return node;
    for (const char *from = text.bytes, *end = from + text.length; from < end;) {
        char next = *from++;
        if (next == '\\' && from < end) {
            from = unescape(p, from, end, &to);
            continue;
        }
        *to++ = next;
        if (doubled_braces && (next == '{' || next == '}')) from++;
    }
    node->text = (Chars){start, (size_t)(to - start)};
    return node;
}

Ast *ast_string(Parser *p, Token token) {
    Chars text = token_text(p, token);
    return decode(p, token.span, (Chars){text.bytes + 1, text.length - 2}, false);
}

Ast *ast_fstring_text(Parser *p, Token token) {
    return decode(p, token.span, token_text(p, token), true);
}
