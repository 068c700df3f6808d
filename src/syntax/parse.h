/* parse.h: what the lexer, the grammar's actions and their driver share.
 * Parsing stops at the first error. Until the driver notices it, the builders below give a spare
 * node and link nothing, so actions need no checks. */
#pragma once

#include "syntax/ast.h"

typedef struct {
    int kind; /* a TK_ constant of the grammar; 0 ends the text */
    Operator op;
    Span span;
} Token;

typedef struct {
    Ast *first, *last;
} AstList;

typedef enum {
    IN_BRACKETS, /* ( ), [ ] or a record, where lines run on */
    IN_BLOCK,
    IN_FSTRING, /* its literal text */
    IN_FIELD,   /* the expression in its braces */
    IN_SPEC,    /* what follows the colon there */
} Enclosure;

typedef struct {
    Enclosure enclosure;
    uint32_t start; /* of the opening bracket */
    char quote;     /* of the f-string that this is part of */
} Opener;

typedef struct {
    Ctx *c;
    Arena *arena;
    uint32_t source;
    Chars text;

    const unsigned char *cursor;
    Token token, previous; /* the latest that the lexer gave, and the one before */
    int open_count;
    Opener open[MAX_SYNTAX_DEPTH];

    Ast *result;
    bool incomplete;
    Ast spare;
} Parser;

/* grammar/lexer.re: sets p->token to the next one. */
bool lexer_advance(Parser *p);
bool token_continues_line(int kind);

/* grammar/parser.y: feeds every token to the grammar, which sets p->result. */
bool grammar_run(Parser *p);

/* From the start of one to the end of the other, with the caret at the start or at `focus`. */
Span span_join(Span first, Span last);
Span span_around(Span first, Span focus, Span last);

Chars token_text(const Parser *p, Token token);
void report_unexpected(Parser *p);
void report_too_deep(Parser *p, Span span);

AstList list_of(Ast *node);
AstList list_add(Parser *p, AstList list, Ast *node);

Ast *ast_node(Parser *p, AstKind kind, Span span, Ast *a, Ast *b, Ast *c);
Ast *ast_leaf(Parser *p, AstKind kind, Span span);
Ast *ast_named(Parser *p, AstKind kind, Token name, Ast *a, Ast *b);
Ast *ast_unary(Parser *p, Operator op, Token symbol, Ast *operand);
Ast *ast_binary(Parser *p, AstKind kind, Ast *left, Token symbol, Ast *right);
Ast *ast_compare(Parser *p, Ast *first, AstList links);
Ast *ast_bare_tuple(Parser *p, AstList items);
Ast *ast_format(Parser *p, Ast *value, Ast *spec, bool quoted);

/* literal.c */
Ast *ast_integer(Parser *p, Token token);
Ast *ast_float(Parser *p, AstKind kind, Token token);
Ast *ast_string(Parser *p, Token token);       /* with its quotes */
Ast *ast_fstring_text(Parser *p, Token token); /* without */
