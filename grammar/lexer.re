/* lexer.re: program text to tokens.
 * It keeps the stack of open brackets, and with it settles what the grammar cannot: which
 * newlines end a statement, whether a brace opens a block or a record, and where the parts of an
 * f-string begin and end. */
#include <string.h>

#include "parser.h"
#include "syntax/parse.h"

/*!re2c
    re2c:api:style = free-form;
    re2c:define:YYCTYPE = "unsigned char";
    re2c:define:YYCURSOR = "p->cursor";
    re2c:define:YYMARKER = "marker";
    re2c:define:YYLIMIT = "limit(p)";
    re2c:yyfill:enable = 0;
    re2c:eof = 0;
    re2c:indent:string = "    ";

    blank     = [ \t\r\f];
    comment   = "#" [^\n]*;
    tail      = [\x80-\xbf];
    // Beyond ASCII: accented Latin, Greek, Cyrillic and East Asian letters, but no signs or quotes.
    letter    = [a-zA-Z_] | "\xc2\xb5" | "\xc3" (tail \ [\x97\xb7]) | [\xc4-\xd3] tail
              | [\xe4-\xec] tail tail | "\xe3" [\x81-\xbf] tail;
    name      = letter (letter | [0-9])*;
    digits    = [0-9] ("_"? [0-9])*;
    integer   = digits | '0x' ("_"? [0-9a-fA-F])+ | '0o' ("_"? [0-7])+ | '0b' ("_"? [01])+;
    exponent  = 'e' [+-]? digits;
    float     = (digits "." digits? | "." digits) exponent? | digits exponent;
    escape    = "\\" [^];
    string    = ["] ([^"\\\n] | escape)* ["] | ['] ([^'\\\n] | escape)* ['];
*/

typedef const unsigned char *Cursor;

static Cursor limit(const Parser *p) { return (Cursor)p->text.bytes + p->text.length; }

static Span span_from(const Parser *p, Cursor start) {
    Cursor base = (Cursor)p->text.bytes;
    uint32_t at = (uint32_t)(start - base);
    return (Span){p->source, at, (uint32_t)(p->cursor - base), at};
}

static bool give_operator(Parser *p, Cursor start, int kind, Operator op) {
    p->previous = p->token;
    p->token = (Token){kind, op, span_from(p, start)};
    return true;
}

static bool give(Parser *p, Cursor start, int kind) { return give_operator(p, start, kind, 0); }

static bool reject(Parser *p, Cursor start, const char *message, const char *hint) {
    refuse_at(p->c, span_from(p, start), ERR_SYNTAX, "%s", message);
    if (hint) error_hint(p->c, "%s", hint);
    return false;
}

static Enclosure enclosure(const Parser *p) {
    return p->open_count ? p->open[p->open_count - 1].enclosure : IN_BLOCK;
}

static bool give_opener(Parser *p, Cursor start, int kind, Enclosure inside, char quote) {
    give(p, start, kind);
    if (p->open_count == MAX_SYNTAX_DEPTH) {
        report_too_deep(p, p->token.span);
        return false;
    }
    p->open[p->open_count++] = (Opener){inside, p->token.span.end - 1, quote};
    return true;
}

/* The grammar finds a closer that does not match. */
static bool give_closer(Parser *p, Cursor start, int kind) {
    if (p->open_count) p->open_count--;
    return give(p, start, kind);
}

bool token_continues_line(int kind) {
    switch (kind) {
    case TK_OR: case TK_AND: case TK_NOT: case TK_IN: case TK_IS: case TK_COMPARE:
    case TK_PIPE: case TK_CARET: case TK_AMPERSAND: case TK_SHIFT: case TK_PLUS: case TK_MINUS:
    case TK_STAR: case TK_PRODUCT: case TK_TILDE: case TK_POWER: case TK_ASSIGN: case TK_AUGMENT:
    case TK_ARROW: case TK_COMMA: case TK_DOT: case TK_ELSE:
        return true;
    default:
        return false;
    }
}

static bool brace_opens_block(const Parser *p) {
    switch (p->token.kind) {
    case TK_NAME: case TK_INTEGER: case TK_FLOAT: case TK_IMAGINARY: case TK_STRING:
    case TK_FSTRING_END: case TK_TRUE: case TK_FALSE: case TK_NONE: case TK_RPAREN:
    case TK_RBRACKET: case TK_RBRACE: case TK_BLOCK_END:
        return true;
    case TK_ELSE: /* of a block `if`, and not of `a if c else {w: 1}` */
        return p->previous.kind == TK_BLOCK_END;
    default:
        return false;
    }
}

/* After a dot, and before the colon of a record's field, a keyword is a name like any other. */
static bool names_field(const Parser *p) {
    bool in_record = enclosure(p) == IN_BRACKETS &&
                     p->text.bytes[p->open[p->open_count - 1].start] == '{';
    bool starts_pair = p->token.kind == TK_LBRACE || p->token.kind == TK_COMMA;
    return p->token.kind == TK_DOT || (in_record && starts_pair && *p->cursor == ':');
}

static bool give_word(Parser *p, Cursor start) {
    static const struct {
        char word[9];
        int kind;
        Operator op;
    } keywords[] = {
        {"and", TK_AND, OPR_AND}, {"or", TK_OR, OPR_OR},    {"not", TK_NOT, OPR_NOT},
        {"in", TK_IN, OPR_IN},    {"is", TK_IS, OPR_IS},    {"if", TK_IF, 0},
        {"else", TK_ELSE, 0},     {"for", TK_FOR, 0},       {"while", TK_WHILE, 0},
        {"break", TK_BREAK, 0},   {"fn", TK_FN, 0},         {"continue", TK_CONTINUE, 0},
        {"return", TK_RETURN, 0}, {"import", TK_IMPORT, 0}, {"true", TK_TRUE, 0},
        {"True", TK_TRUE, 0},     {"false", TK_FALSE, 0},   {"False", TK_FALSE, 0},
        {"none", TK_NONE, 0},     {"None", TK_NONE, 0},
    };
    static const struct {
        char word[9];
        const char *hint;
    } reserved[] = {
        {"def", "define a function with `fn f(a) = a + 1` or `fn f(a) { ... }`"},
        {"lambda", "a nameless function is `fn(a) = a + 1`"},
        {"elif", "write `else if`"},
        {"class", "a record groups values, as in `{w: a, b: b}`"},
        {"from", "the functions are built in; `import \"file.tns\"` runs a file of your own"},
        {"as", "to convert an array, write `f32(x)` or `astype(x, f32)`"},
        {"try", NULL}, {"with", NULL}, {"match", NULL}, {"yield", NULL},
    };
    char word[sizeof keywords->word] = {0};
    size_t length = (size_t)(p->cursor - start);
    if (length >= sizeof word || names_field(p)) return give(p, start, TK_NAME);
    memcpy(word, start, length);
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (!memcmp(word, keywords[i].word, sizeof word))
            return give_operator(p, start, keywords[i].kind, keywords[i].op);
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        if (memcmp(word, reserved[i].word, sizeof word)) continue;
        refuse_at(p->c, span_from(p, start), ERR_SYNTAX, "'%s' is a reserved word", word);
        if (reserved[i].hint) error_hint(p->c, "%s", reserved[i].hint);
        return false;
    }
    return give(p, start, TK_NAME);
}

/* Skips blank lines and comments, and tells whether `else` is next. */
static bool else_follows(Parser *p) {
    for (;;) {
        Cursor start = p->cursor, marker;
        /*!re2c
            blank | "\n" | comment { continue; }
            "else"                 { p->cursor = start; return true; }
            name                   { p->cursor = start; return false; }
            *                      { p->cursor = start; return false; }
            $                      { return false; }
        */
    }
}

/* The literal text of an f-string, or of a format specification in it. */
static bool scan_fstring(Parser *p) {
    Opener open = p->open[p->open_count - 1];
    Cursor start = p->cursor;
    for (; p->cursor < limit(p) && *p->cursor != '\n' && *p->cursor != open.quote; p->cursor++) {
        unsigned char next = *p->cursor, after = p->cursor[1];
        if (next == '{' || next == '}') {
            if (open.enclosure == IN_SPEC || after != next) break;
            p->cursor++;
        } else if (next == '\\' && after && after != '{' && after != '}') {
            p->cursor++;
        }
    }
    if (p->cursor > start) return give(p, start, TK_FSTRING_TEXT);
    if (p->cursor == limit(p) || *p->cursor == '\n')
        return reject(p, (Cursor)p->text.bytes + open.start, "this f-string is never closed", NULL);
    unsigned char next = *p->cursor++;
    if (next == '{') return give_opener(p, start, TK_FIELD, IN_FIELD, open.quote);
    if (open.enclosure == IN_SPEC)
        return next == '}' ? give_closer(p, start, TK_FIELD_END)
                           : reject(p, start, "expected '}' before the end of the f-string", NULL);
    return next == '}' ? reject(p, start, "a lone '}' in an f-string", "write `}}` for a brace")
                       : give_closer(p, start, TK_FSTRING_END);
}

static bool reject_character(Parser *p, Cursor start) {
    if (*start < 0x80 && (*start < ' ' || *start == 0x7f))
        return refuse_at(p->c, span_from(p, start), ERR_SYNTAX, "unexpected byte 0x%02x", *start);
    return refuse_at(p->c, span_from(p, start), ERR_SYNTAX, "unexpected character '%.*s'",
                     (int)(p->cursor - start), (const char *)start);
}

bool lexer_advance(Parser *p) {
    Enclosure inside = enclosure(p);
    if (inside == IN_FSTRING || inside == IN_SPEC) return scan_fstring(p);
    for (;;) {
        Cursor start = p->cursor, marker;
        /*!re2c
            blank+ | comment | "\\" "\r"? "\n" | "\xef\xbb\xbf" { continue; }
            "\n" {
                if (inside != IN_BLOCK || token_continues_line(p->token.kind) || else_follows(p))
                    continue;
                return give(p, start, TK_SEPARATOR);
            }
            $ { return give(p, start, 0); }

            name                 { return give_word(p, start); }
            integer              { return give(p, start, TK_INTEGER); }
            float                { return give(p, start, TK_FLOAT); }
            (digits | float) 'j' { return give(p, start, TK_IMAGINARY); }
            string               { return give(p, start, TK_STRING); }
            "f" ["']             { return give_opener(p, start, TK_FSTRING, IN_FSTRING, (char)start[1]); }

            "(" { return give_opener(p, start, TK_LPAREN, IN_BRACKETS, 0); }
            "[" { return give_opener(p, start, TK_LBRACKET, IN_BRACKETS, 0); }
            "{" {
                return brace_opens_block(p) ? give_opener(p, start, TK_BLOCK, IN_BLOCK, 0)
                                            : give_opener(p, start, TK_LBRACE, IN_BRACKETS, 0);
            }
            ")" { return give_closer(p, start, TK_RPAREN); }
            "]" { return give_closer(p, start, TK_RBRACKET); }
            "}" {
                int kind = inside == IN_BLOCK ? TK_BLOCK_END : TK_RBRACE;
                return give_closer(p, start, inside == IN_FIELD ? TK_FIELD_END : kind);
            }
            ":" {
                if (inside == IN_FIELD) p->open[p->open_count - 1].enclosure = IN_SPEC;
                return give(p, start, TK_COLON);
            }
            ";"   { return give(p, start, TK_SEPARATOR); }
            ","   { return give(p, start, TK_COMMA); }
            "."   { return give(p, start, TK_DOT); }
            "..." { return give(p, start, TK_ELLIPSIS); }
            "->"  { return give(p, start, TK_ARROW); }
            "="   { return give(p, start, TK_ASSIGN); }
            "~"   { return give(p, start, TK_TILDE); }

            "+"  { return give_operator(p, start, TK_PLUS, OPR_ADD); }
            "-"  { return give_operator(p, start, TK_MINUS, OPR_SUBTRACT); }
            "*"  { return give_operator(p, start, TK_STAR, OPR_MULTIPLY); }
            "/"  { return give_operator(p, start, TK_PRODUCT, OPR_DIVIDE); }
            "//" { return give_operator(p, start, TK_PRODUCT, OPR_FLOOR_DIVIDE); }
            "%"  { return give_operator(p, start, TK_PRODUCT, OPR_MOD); }
            "@"  { return give_operator(p, start, TK_PRODUCT, OPR_MATMUL); }
            "**" { return give_operator(p, start, TK_POWER, OPR_POWER); }
            "&"  { return give_operator(p, start, TK_AMPERSAND, OPR_BIT_AND); }
            "|"  { return give_operator(p, start, TK_PIPE, OPR_BIT_OR); }
            "^"  { return give_operator(p, start, TK_CARET, OPR_BIT_XOR); }
            "<<" { return give_operator(p, start, TK_SHIFT, OPR_SHIFT_LEFT); }
            ">>" { return give_operator(p, start, TK_SHIFT, OPR_SHIFT_RIGHT); }
            "==" { return give_operator(p, start, TK_COMPARE, OPR_EQUAL); }
            "!=" { return give_operator(p, start, TK_COMPARE, OPR_NOT_EQUAL); }
            "<"  { return give_operator(p, start, TK_COMPARE, OPR_LESS); }
            "<=" { return give_operator(p, start, TK_COMPARE, OPR_LESS_EQUAL); }
            ">"  { return give_operator(p, start, TK_COMPARE, OPR_GREATER); }
            ">=" { return give_operator(p, start, TK_COMPARE, OPR_GREATER_EQUAL); }

            "+="  { return give_operator(p, start, TK_AUGMENT, OPR_ADD); }
            "-="  { return give_operator(p, start, TK_AUGMENT, OPR_SUBTRACT); }
            "*="  { return give_operator(p, start, TK_AUGMENT, OPR_MULTIPLY); }
            "/="  { return give_operator(p, start, TK_AUGMENT, OPR_DIVIDE); }
            "//=" { return give_operator(p, start, TK_AUGMENT, OPR_FLOOR_DIVIDE); }
            "%="  { return give_operator(p, start, TK_AUGMENT, OPR_MOD); }
            "@="  { return give_operator(p, start, TK_AUGMENT, OPR_MATMUL); }
            "**=" { return give_operator(p, start, TK_AUGMENT, OPR_POWER); }
            "&="  { return give_operator(p, start, TK_AUGMENT, OPR_BIT_AND); }
            "|="  { return give_operator(p, start, TK_AUGMENT, OPR_BIT_OR); }
            "^="  { return give_operator(p, start, TK_AUGMENT, OPR_BIT_XOR); }
            "<<=" { return give_operator(p, start, TK_AUGMENT, OPR_SHIFT_LEFT); }
            ">>=" { return give_operator(p, start, TK_AUGMENT, OPR_SHIFT_RIGHT); }

            ["'] { return reject(p, start, "this string is never closed", NULL); }
            "&&" { return reject(p, start, "unexpected '&&'", "write `and`"); }
            "||" { return reject(p, start, "unexpected '||'", "write `or`"); }
            "!"  {
                if (inside == IN_FIELD && (*p->cursor == 'r' || *p->cursor == 's')) {
                    p->cursor++;
                    return give(p, start, TK_CONVERSION);
                }
                return reject(p, start, "unexpected '!'", "write `not`");
            }
            "?"  { return reject(p, start, "unexpected '?'", "write `a if c else b`"); }
            [\xc0-\xff] tail+ { return reject_character(p, start); }
            *                 { return reject_character(p, start); }
        */
    }
}
