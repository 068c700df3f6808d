/* ast.h: program text as a tree.
 * Nodes live in an arena and point into the text. No tree is deeper than MAX_SYNTAX_DEPTH, not
 * counting blocks, pairs, formats and the left operands in a chain such as `a + b + c`. A walk
 * may recurse, but must loop along such a chain. */
#pragma once

#include <string.h>

#include "base/arena.h"

enum { MAX_SYNTAX_DEPTH = 1000 };

typedef enum {
#define OPERATOR(name, ...) OPR_##name,
#include "syntax/operators.def"
} Operator;

/* Each kind says what its children a, b and c are. `a...` is a list, `a?` may be NULL. */
typedef enum {
    AST_NONE,
    AST_TRUE,
    AST_FALSE,
    AST_ELLIPSIS,
    AST_INTEGER,   /* `integer` */
    AST_FLOAT,     /* `real` */
    AST_IMAGINARY, /* `real` */
    AST_STRING,    /* `text`, with escapes undone */
    AST_FSTRING,   /* a...: strings and formats */
    AST_FORMAT,    /* {a:b?}, and whether a string is `quoted` */
    AST_NAME,      /* `text` */
    AST_TUPLE,     /* (a...), or (a b...) if there are clauses */
    AST_LIST,      /* likewise */
    AST_RECORD,    /* likewise, of pairs */
    AST_PAIR,      /* a: b, or the argument a=b */
    AST_SPREAD,    /* *a */
    AST_EACH,      /* the clause `for a in b` */
    AST_FILTER,    /* the clause `if a` */
    AST_UNARY,     /* op a */
    AST_BINARY,    /* a op b */
    AST_COMPARE,   /* a, then the links b... */
    AST_LINK,      /* op a */
    AST_CALL,      /* a(b...) */
    AST_INDEX,     /* a[b] */
    AST_SLICE,     /* a?:b?:c? */
    AST_FIELD,     /* a.text */
    AST_FUNCTION,  /* fn text(a...) -> b? c; nameless if the text is empty */
    AST_PARAMETER, /* text: a? = b? */
    AST_REST,      /* the parameter *text */
    AST_TYPE,      /* text b?, where b is a list of sizes */
    AST_IF,        /* if a { b } else c? */
    AST_BLOCK,     /* a... */
    AST_ASSIGN,    /* a... = b */
    AST_AUGMENT,   /* a op= b */
    AST_WHILE,     /* while a { b } */
    AST_FOR,       /* for a in b { c } */
    AST_BREAK,
    AST_CONTINUE,
    AST_RETURN, /* a? */
    AST_IMPORT, /* `text` */
} AstKind;

typedef struct {
    const char *bytes;
    size_t length;
} Chars;

static inline bool chars_are(Chars text, const char *word) {
    return text.length == strlen(word) && !memcmp(text.bytes, word, text.length);
}

typedef struct Ast Ast;

struct Ast {
    AstKind kind;
    Operator op;
    int depth;
    bool parenthesized;
    Span span;
    Ast *a, *b, *c;
    Ast *next; /* in the list that this node is part of */
    union {
        Chars text;
        __extension__ __int128 integer;
        double real;
        bool quoted;
    };
};

/* The statements of `text`, which is followed by a NUL, as a block. Spans get the number `source`.
 * On failure, *incomplete (unless NULL) tells whether the text only stopped too soon. */
Ast *ast_parse(Ctx *c, Arena *arena, uint32_t source, Chars text, bool *incomplete);

/* Records an error at `span`, or at c->here if that is in no source. Always false. */
bool refuse_at(Ctx *c, Span span, ErrorKind kind, const char *format, ...) PRINTF_LIKE(4, 5);
