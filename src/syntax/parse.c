/* parse.c: runs the grammar, builds nodes for its actions, and words its errors. */
#include "syntax/parse.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"
#include "parser.h"

Ast *ast_parse(Ctx *c, Arena *arena, uint32_t source, Chars text, bool *incomplete) {
    if (incomplete) *incomplete = false;
    if (text.length >= UINT32_MAX) return fail(c, ERR_LIMIT, "a program must be under 4 GiB");
    Parser *p = mem_alloc(c, sizeof *p); /* not zeroed: most of it is never touched */
    if (!p) return NULL;
    p->c = c;
    p->arena = arena;
    p->source = source;
    p->text = text;
    p->cursor = (const unsigned char *)text.bytes;
    p->token = p->previous = (Token){.kind = TK_SEPARATOR};
    p->open_count = 0;
    p->incomplete = false;
    p->spare = (Ast){0};
    Ast *result = grammar_run(p) ? p->result : NULL;
    if (incomplete) *incomplete = p->incomplete;
    mem_free(p);
    return result;
}

bool refuse_at(Ctx *c, Span span, ErrorKind kind, const char *format, ...) {
    if (failed(c)) return false;
    char message[sizeof c->error.message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    refuse(c, kind, "%s", message);
    if (span.source) c->error.span = span;
    return false;
}

Span span_join(Span first, Span last) {
    return (Span){first.source, first.start, last.end, first.start};
}

Span span_around(Span first, Span focus, Span last) {
    return (Span){first.source, first.start, last.end, focus.start};
}

Chars token_text(const Parser *p, Token token) {
    return (Chars){p->text.bytes + token.span.start, token.span.end - token.span.start};
}

static bool follows_word(const Parser *p, const char *word) {
    return chars_are(token_text(p, p->previous), word);
}

static bool follows_increment(const Parser *p) {
    uint32_t at = p->previous.span.start;
    return (p->previous.kind == TK_PLUS || p->previous.kind == TK_MINUS) && at &&
           p->text.bytes[at - 1] == p->text.bytes[at];
}

static const char *remedy(const Parser *p) {
    if (follows_word(p, "print") || follows_word(p, "assert"))
        return "it is a function: put its arguments in parentheses";
    if (follows_word(p, "del")) return "`a = none` frees what `a` holds";
    if (follows_increment(p)) return "write `i += 1` or `i -= 1`";
    bool starts_statement = p->previous.kind == TK_SEPARATOR;
    if (p->previous.kind == TK_IMPORT)
        return "the functions are built in; `import \"file.tns\"` runs a file of your own";
    if (p->previous.kind == TK_IS || p->token.kind == TK_IS)
        return "`is` tests for none: `a is none`, `a is not none`";
    switch (p->token.kind) {
    case TK_COLON: return "a block goes in braces, as in `if a { b }`; a slice goes in [ ]";
    case TK_ASSIGN: return p->previous.kind == TK_ASSIGN ? NULL : "`==` compares";
    case TK_DOT:
        if (!starts_statement) return NULL;
        return p->token.span.start ? "to continue a line, put the whole expression in parentheses"
                                   : "the input is named x, as in `x[0]` or `x.name`";
    case TK_PRODUCT:
        return starts_statement && p->text.bytes[p->token.span.start] == '/'
                   ? "a comment starts with #"
                   : NULL;
    case TK_SEPARATOR:
        return p->text.bytes[p->token.span.start] == '\n' && *p->cursor == '{'
                   ? "a block's `{` goes on the line that it belongs to"
                   : NULL;
    case TK_IF:
    case TK_FN: return "as an operand, it needs parentheses";
    case TK_NAME:
    case TK_INTEGER:
    case TK_FLOAT:
    case TK_STRING:
    case TK_FSTRING:
        if (token_continues_line(p->previous.kind)) return NULL;
        return "an operator, a comma or a `;` may be missing before it";
    default: return NULL;
    }
}

static void report_early_end(Parser *p) {
    p->incomplete = p->open_count || token_continues_line(p->previous.kind);
    if (p->open_count) {
        uint32_t at = p->open[p->open_count - 1].start;
        refuse_at(p->c, (Span){p->source, at, at + 1, at}, ERR_SYNTAX, "this '%c' is never closed",
                  p->text.bytes[at]);
    } else {
        uint32_t at = p->previous.span.end;
        refuse_at(p->c, (Span){p->source, at, at, at}, ERR_SYNTAX, "unexpected end of the program");
        if (remedy(p)) error_hint(p->c, "%s", remedy(p));
    }
}

void report_unexpected(Parser *p) {
    enum { MOST_SHOWN = 40 };
    if (failed(p->c)) return;
    if (!p->token.kind) {
        report_early_end(p);
        return;
    }
    Chars text = token_text(p, p->token);
    if (text.bytes[0] == '\n')
        refuse_at(p->c, p->token.span, ERR_SYNTAX, "unexpected end of the line");
    else
        refuse_at(p->c, p->token.span, ERR_SYNTAX, "unexpected '%.*s'",
                  (int)(text.length < MOST_SHOWN ? text.length : MOST_SHOWN), text.bytes);
    const char *hint = remedy(p);
    if (hint) error_hint(p->c, "%s", hint);
}

void report_too_deep(Parser *p, Span span) {
    refuse_at(p->c, span, ERR_LIMIT, "the program is nested too deeply: the limit is %d levels",
              MAX_SYNTAX_DEPTH);
}

AstList list_of(Ast *node) { return (AstList){node, node}; }

AstList list_add(Parser *p, AstList list, Ast *node) {
    if (!list.first) return list_of(node);
    if (failed(p->c)) return list;
    list.last->next = node;
    return (AstList){list.first, node};
}

static int deepest(const Ast *list, int depth) {
    for (; list; list = list->next)
        if (list->depth > depth) depth = list->depth;
    return depth;
}

Ast *ast_node(Parser *p, AstKind kind, Span span, Ast *a, Ast *b, Ast *c) {
    Ast *node = failed(p->c) ? NULL : arena_alloc(p->c, p->arena, sizeof *node);
    if (!node) return &p->spare;
    bool is_level = kind != AST_BLOCK && kind != AST_PAIR && kind != AST_FORMAT;
    bool extends_chain = kind == AST_BINARY && a->kind == AST_BINARY;
    int depth = extends_chain ? deepest(a, b->depth + 1)
                              : deepest(a, deepest(b, deepest(c, -1))) + is_level;
    *node = (Ast){.kind = kind, .depth = depth, .span = span, .a = a, .b = b, .c = c};
    if (depth > MAX_SYNTAX_DEPTH) report_too_deep(p, span);
    return node;
}

Ast *ast_leaf(Parser *p, AstKind kind, Span span) {
    return ast_node(p, kind, span, NULL, NULL, NULL);
}

Ast *ast_named(Parser *p, AstKind kind, Token name, Ast *a, Ast *b) {
    Ast *node = ast_node(p, kind, name.span, a, b, NULL);
    node->text = token_text(p, name);
    return node;
}

Ast *ast_unary(Parser *p, Operator op, Token symbol, Ast *operand) {
    Ast *node = ast_node(p, AST_UNARY, span_join(symbol.span, operand->span), operand, NULL, NULL);
    node->op = op;
    return node;
}

Ast *ast_binary(Parser *p, AstKind kind, Ast *left, Token symbol, Ast *right) {
    Span span = span_around(left->span, symbol.span, right->span);
    Ast *node = ast_node(p, kind, span, left, right, NULL);
    node->op = symbol.op;
    return node;
}

static bool is_bare_bitwise(const Ast *node) {
    return node->kind == AST_BINARY && !node->parenthesized &&
           (node->op == OPR_BIT_AND || node->op == OPR_BIT_OR || node->op == OPR_BIT_XOR);
}

Ast *ast_compare(Parser *p, Ast *first, AstList links) {
    for (const Ast *link = links.first; link && !failed(p->c); link = link->next) {
        if (link->next && is_bare_bitwise(link->a)) {
            refuse_at(p->c, link->a->span, ERR_SYNTAX,
                      "'%c' binds tighter than the comparisons around it: add parentheses",
                      p->text.bytes[link->a->span.focus]);
            error_hint(p->c, "write `(a == 1) | (a == 2)`, or `a == 1 or a == 2`");
        } else if ((link->op == OPR_IS || link->op == OPR_IS_NOT) && link->a->kind != AST_NONE) {
            refuse_at(p->c, link->span, ERR_SYNTAX, "only none can follow 'is'");
            error_hint(p->c, "`==` compares values");
        }
    }
    Span span = span_around(first->span, links.first->span, links.last->span);
    return ast_node(p, AST_COMPARE, span, first, links.first, NULL);
}

Ast *ast_bare_tuple(Parser *p, AstList items) {
    Span span = span_join(items.first->span, items.last->span);
    return ast_node(p, AST_TUPLE, span, items.first, NULL, NULL);
}

Ast *ast_format(Parser *p, Ast *value, Ast *spec, bool quoted) {
    Ast *node = ast_node(p, AST_FORMAT, value->span, value, spec, NULL);
    node->quoted = quoted;
    return node;
}
