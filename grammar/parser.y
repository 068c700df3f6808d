/* parser.y: tokens to a tree. The grammar has no conflicts; lexer.re says how that is arranged.
 * Every value is a token or lives in the arena, so nothing needs a destructor. */

%include {
#include "syntax/parse.h"

#define YYNOERRORRECOVERY
#define Grammar_ENGINEALWAYSONSTACK /* that is, not allocated by Lemon */
}

%name Grammar
%token_prefix TK_
%token_type {Token}
%default_type {Ast *}
%extra_context {Parser *p}
%stack_size 10000 /* ten for each level of nesting */
%stack_overflow { report_too_deep(p, p->token.span); }
%syntax_error { report_unexpected(p); }

%code {
bool grammar_run(Parser *p) {
    static yyParser state; /* parses do not nest, and malloc would map it afresh */
    GrammarInit(&state, p);
    while (lexer_advance(p)) {
        Grammar(&state, p->token.kind, p->token);
        if (!p->token.kind || failed(p->c)) break;
    }
    return !failed(p->c);
}
}

%left OR.
%left AND.
%right NOT.
%left PIPE.
%left CARET.
%left AMPERSAND.
%left SHIFT.
%left PLUS MINUS.
%left STAR PRODUCT.
%right TILDE.
%right POWER.

/* Statements */

program ::= statements(S). { p->result = ast_node(p, AST_BLOCK, (Span){0}, S.first, NULL, NULL); }

%type statements {AstList}
statements(A) ::= .                                     { A = (AstList){0}; }
statements(A) ::= statement(S).                         { A = list_of(S); }
statements(A) ::= statements(A) SEPARATOR.
statements(A) ::= statements(A) SEPARATOR statement(S). { A = list_add(p, A, S); }

block(A) ::= BLOCK(L) statements(S) BLOCK_END(R). {
    A = ast_node(p, AST_BLOCK, span_join(L.span, R.span), S.first, NULL, NULL);
}

statement(A) ::= values(A).
statement(A) ::= assignees(T) values(V). {
    A = ast_node(p, AST_ASSIGN, span_join(T.first->span, V->span), T.first, V, NULL);
}
statement(A) ::= values(T) AUGMENT(O) values(V). { A = ast_binary(p, AST_AUGMENT, T, O, V); }
statement(A) ::= FN NAME(N) LPAREN parameters(P) RPAREN result_type(T) definition(B). {
    A = ast_node(p, AST_FUNCTION, N.span, P.first, T, B);
    A->text = token_text(p, N);
}
statement(A) ::= WHILE(K) logic(C) block(B). { A = ast_node(p, AST_WHILE, K.span, C, B, NULL); }
statement(A) ::= FOR(K) pattern(T) IN logic(S) block(B). {
    A = ast_node(p, AST_FOR, K.span, T, S, B);
}
statement(A) ::= BREAK(K).            { A = ast_leaf(p, AST_BREAK, K.span); }
statement(A) ::= CONTINUE(K).         { A = ast_leaf(p, AST_CONTINUE, K.span); }
statement(A) ::= RETURN(K).           { A = ast_leaf(p, AST_RETURN, K.span); }
statement(A) ::= RETURN(K) values(V). { A = ast_node(p, AST_RETURN, K.span, V, NULL, NULL); }
statement(A) ::= IMPORT STRING(S).    { A = ast_string(p, S); A->kind = AST_IMPORT; }

%type assignees {AstList}
assignees(A) ::= values(T) ASSIGN.              { A = list_of(T); }
assignees(A) ::= assignees(A) values(T) ASSIGN. { A = list_add(p, A, T); }

definition(A) ::= ASSIGN values(V). { A = V; }
definition(A) ::= block(A).

/* What a `for` binds: `i, (a, b)`. */
pattern(A) ::= binder(A).
pattern(A) ::= binders(L). { A = ast_bare_tuple(p, L); }

%type binders {AstList}
binders(A) ::= binder(B) COMMA binder(C).  { A = list_add(p, list_of(B), C); }
binders(A) ::= binders(A) COMMA binder(B). { A = list_add(p, A, B); }

binder(A) ::= name(A).
binder(A) ::= STAR(S) name(N). {
    A = ast_node(p, AST_SPREAD, span_join(S.span, N->span), N, NULL, NULL);
}
binder(A) ::= LPAREN pattern(P) RPAREN. { A = P; }

/* Parameters and types */

%type parameters {AstList}
parameters(A) ::= .                        { A = (AstList){0}; }
parameters(A) ::= parameter_list(A) comma.

%type parameter_list {AstList}
parameter_list(A) ::= parameter(P).                         { A = list_of(P); }
parameter_list(A) ::= parameter_list(A) COMMA parameter(P). { A = list_add(p, A, P); }

parameter(A) ::= NAME(N) annotation(T).                { A = ast_named(p, AST_PARAMETER, N, T, NULL); }
parameter(A) ::= NAME(N) annotation(T) ASSIGN expr(D). { A = ast_named(p, AST_PARAMETER, N, T, D); }
parameter(A) ::= STAR NAME(N).                         { A = ast_named(p, AST_REST, N, NULL, NULL); }

annotation(A) ::= .               { A = NULL; }
annotation(A) ::= COLON type(T).  { A = T; }
result_type(A) ::= .              { A = NULL; }
result_type(A) ::= ARROW type(T). { A = T; }

type(A) ::= NAME(N). { A = ast_named(p, AST_TYPE, N, NULL, NULL); }
type(A) ::= NAME(N) LBRACKET(L) optional_items(S) RBRACKET(R). {
    Ast *sizes = ast_node(p, AST_LIST, span_join(L.span, R.span), S.first, NULL, NULL);
    A = ast_named(p, AST_TYPE, N, NULL, sizes);
    A->span = span_join(N.span, R.span);
}

/* Expressions, from the loosest to the tightest */

values(A) ::= item(A).
values(A) ::= several(L). { A = ast_bare_tuple(p, L); }

%type several {AstList}
several(A) ::= items(A) COMMA.
several(A) ::= items(L) COMMA item(I). { A = list_add(p, L, I); }

%type items {AstList}
items(A) ::= item(I).                { A = list_of(I); }
items(A) ::= items(A) COMMA item(I). { A = list_add(p, A, I); }

%type optional_items {AstList}
optional_items(A) ::= .        { A = (AstList){0}; }
optional_items(A) ::= item(I). { A = list_of(I); }
optional_items(A) ::= several(A).

item(A) ::= expr(A).
item(A) ::= STAR(S) logic(E). {
    A = ast_node(p, AST_SPREAD, span_join(S.span, E->span), E, NULL, NULL);
}

comma ::= .
comma ::= COMMA.

expr(A) ::= logic(A).
expr(A) ::= conditional(A).
expr(A) ::= logic(T) IF(K) logic(C) ELSE expr(F). {
    A = ast_node(p, AST_IF, span_around(T->span, K.span, F->span), C, T, F);
}
expr(A) ::= FN(K) LPAREN parameters(P) RPAREN result_type(T) body(B). {
    A = ast_node(p, AST_FUNCTION, span_join(K.span, B->span), P.first, T, B);
}

body(A) ::= ASSIGN expr(E). { A = E; }
body(A) ::= block(A).

conditional(A) ::= IF(K) logic(C) block(T). {
    A = ast_node(p, AST_IF, span_join(K.span, T->span), C, T, NULL);
}
conditional(A) ::= IF(K) logic(C) block(T) ELSE otherwise(F). {
    A = ast_node(p, AST_IF, span_join(K.span, F->span), C, T, F);
}
otherwise(A) ::= block(A).
otherwise(A) ::= conditional(A).

logic(A) ::= logic(L) OR(O) logic(R).  { A = ast_binary(p, AST_BINARY, L, O, R); }
logic(A) ::= logic(L) AND(O) logic(R). { A = ast_binary(p, AST_BINARY, L, O, R); }
logic(A) ::= NOT(O) logic(E).          { A = ast_unary(p, OPR_NOT, O, E); }
logic(A) ::= term(A).
logic(A) ::= term(F) links(L).         { A = ast_compare(p, F, L); }

%type links {AstList}
links(A) ::= link(L).          { A = list_of(L); }
links(A) ::= links(A) link(L). { A = list_add(p, A, L); }

link(A) ::= relation(O) term(E). { A = ast_unary(p, O.op, O, E); A->kind = AST_LINK; }

%type relation {Token}
relation(A) ::= COMPARE|IN(A).
relation(A) ::= IS(A).
relation(A) ::= NOT(A) IN. { A.op = OPR_NOT_IN; }
relation(A) ::= IS(A) NOT. { A.op = OPR_IS_NOT; }

term(A) ::= term(L) PIPE(O) term(R).         { A = ast_binary(p, AST_BINARY, L, O, R); }
term(A) ::= term(L) CARET(O) term(R).        { A = ast_binary(p, AST_BINARY, L, O, R); }
term(A) ::= term(L) AMPERSAND(O) term(R).    { A = ast_binary(p, AST_BINARY, L, O, R); }
term(A) ::= term(L) SHIFT(O) term(R).        { A = ast_binary(p, AST_BINARY, L, O, R); }
term(A) ::= term(L) PLUS|MINUS(O) term(R).   { A = ast_binary(p, AST_BINARY, L, O, R); }
term(A) ::= term(L) STAR|PRODUCT(O) term(R). { A = ast_binary(p, AST_BINARY, L, O, R); }
term(A) ::= term(L) POWER(O) term(R).        { A = ast_binary(p, AST_BINARY, L, O, R); }
term(A) ::= MINUS(O) term(E). [TILDE]        { A = ast_unary(p, OPR_NEGATE, O, E); }
term(A) ::= PLUS(O) term(E). [TILDE]         { A = ast_unary(p, OPR_PLUS, O, E); }
term(A) ::= TILDE(O) term(E).                { A = ast_unary(p, OPR_INVERT, O, E); }
term(A) ::= operand(A).

operand(A) ::= operand(F) LPAREN arguments(L) RPAREN(R). {
    Span span = {F->span.source, F->span.start, R.span.end, F->span.focus};
    A = ast_node(p, AST_CALL, span, F, L.first, NULL);
}
operand(A) ::= operand(E) LBRACKET(L) index(I) RBRACKET(R). {
    A = ast_node(p, AST_INDEX, span_around(E->span, L.span, R.span), E, I, NULL);
}
operand(A) ::= operand(E) DOT NAME(N). {
    A = ast_named(p, AST_FIELD, N, E, NULL);
    A->span = span_around(E->span, N.span, N.span);
}

operand(A) ::= name(A).
operand(A) ::= NONE(T).      { A = ast_leaf(p, AST_NONE, T.span); }
operand(A) ::= TRUE(T).      { A = ast_leaf(p, AST_TRUE, T.span); }
operand(A) ::= FALSE(T).     { A = ast_leaf(p, AST_FALSE, T.span); }
operand(A) ::= ELLIPSIS(T).  { A = ast_leaf(p, AST_ELLIPSIS, T.span); }
operand(A) ::= INTEGER(T).   { A = ast_integer(p, T); }
operand(A) ::= FLOAT(T).     { A = ast_float(p, AST_FLOAT, T); }
operand(A) ::= IMAGINARY(T). { A = ast_float(p, AST_IMAGINARY, T); }
operand(A) ::= STRING(T).    { A = ast_string(p, T); }
operand(A) ::= fstring(A).
operand(A) ::= LPAREN(L) RPAREN(R). { A = ast_leaf(p, AST_TUPLE, span_join(L.span, R.span)); }
operand(A) ::= LPAREN(L) group(E) RPAREN(R). {
    A = E;
    A->parenthesized = true;
    A->span.start = L.span.start;
    A->span.end = R.span.end;
}
operand(A) ::= LBRACKET(L) optional_items(S) RBRACKET(R). {
    A = ast_node(p, AST_LIST, span_join(L.span, R.span), S.first, NULL, NULL);
}
operand(A) ::= LBRACKET(L) item(E) clauses(C) RBRACKET(R). {
    A = ast_node(p, AST_LIST, span_join(L.span, R.span), E, C.first, NULL);
}
operand(A) ::= LBRACE(L) RBRACE(R). { A = ast_leaf(p, AST_RECORD, span_join(L.span, R.span)); }
operand(A) ::= LBRACE(L) pairs(S) comma RBRACE(R). {
    A = ast_node(p, AST_RECORD, span_join(L.span, R.span), S.first, NULL, NULL);
}
operand(A) ::= LBRACE(L) pair(E) clauses(C) RBRACE(R). {
    A = ast_node(p, AST_RECORD, span_join(L.span, R.span), E, C.first, NULL);
}

name(A) ::= NAME(N). { A = ast_named(p, AST_NAME, N, NULL, NULL); }

group(A) ::= values(A).
group(A) ::= generator(A).

/* Comprehensions */

generator(A) ::= item(E) clauses(C). {
    A = ast_node(p, AST_TUPLE, span_join(E->span, C.last->span), E, C.first, NULL);
}

%type clauses {AstList}
clauses(A) ::= each(C).              { A = list_of(C); }
clauses(A) ::= clauses(A) each(C).   { A = list_add(p, A, C); }
clauses(A) ::= clauses(A) filter(C). { A = list_add(p, A, C); }

each(A) ::= FOR(K) pattern(T) IN logic(S). {
    A = ast_node(p, AST_EACH, span_join(K.span, S->span), T, S, NULL);
}
filter(A) ::= IF(K) logic(C). {
    A = ast_node(p, AST_FILTER, span_join(K.span, C->span), C, NULL, NULL);
}

/* Records */

%type pairs {AstList}
pairs(A) ::= pair(P).                { A = list_of(P); }
pairs(A) ::= pairs(A) COMMA pair(P). { A = list_add(p, A, P); }

pair(A) ::= key(K) COLON(O) expr(V). { A = ast_binary(p, AST_PAIR, K, O, V); }

key(A) ::= NAME(N).                   { A = ast_named(p, AST_STRING, N, NULL, NULL); }
key(A) ::= STRING(S).                 { A = ast_string(p, S); }
key(A) ::= LBRACKET expr(E) RBRACKET. { A = E; }
key(A) ::= fstring(A).

/* Calls */

%type arguments {AstList}
arguments(A) ::= .             { A = (AstList){0}; }
arguments(A) ::= generator(G). { A = list_of(G); }
arguments(A) ::= argument_list(A) comma.

%type argument_list {AstList}
argument_list(A) ::= argument(E).                        { A = list_of(E); }
argument_list(A) ::= argument_list(A) COMMA argument(E). { A = list_add(p, A, E); }

argument(A) ::= item(A).
argument(A) ::= NAME(N) ASSIGN(O) expr(V). {
    A = ast_binary(p, AST_PAIR, ast_named(p, AST_STRING, N, NULL, NULL), O, V);
}

/* Indices */

index(A) ::= subscript(S). { A = S->kind == AST_SPREAD ? ast_bare_tuple(p, list_of(S)) : S; }
index(A) ::= subscripts(L) COMMA.              { A = ast_bare_tuple(p, L); }
index(A) ::= subscripts(L) COMMA subscript(S). { A = ast_bare_tuple(p, list_add(p, L, S)); }

%type subscripts {AstList}
subscripts(A) ::= subscript(S).                     { A = list_of(S); }
subscripts(A) ::= subscripts(A) COMMA subscript(S). { A = list_add(p, A, S); }

subscript(A) ::= item(A).
subscript(A) ::= bound(S) COLON(O) bound(E). { A = ast_node(p, AST_SLICE, O.span, S, E, NULL); }
subscript(A) ::= bound(S) COLON(O) bound(E) COLON bound(K). {
    A = ast_node(p, AST_SLICE, O.span, S, E, K);
}

bound(A) ::= . { A = NULL; }
bound(A) ::= expr(A).

/* F-strings */

fstring(A) ::= FSTRING(L) pieces(S) FSTRING_END(R). {
    A = ast_node(p, AST_FSTRING, span_join(L.span, R.span), S.first, NULL, NULL);
}

%type pieces {AstList}
pieces(A) ::= .                          { A = (AstList){0}; }
pieces(A) ::= pieces(A) FSTRING_TEXT(T). { A = list_add(p, A, ast_fstring_text(p, T)); }
pieces(A) ::= pieces(A) FIELD values(E) conversion(Q) spec(S) FIELD_END. {
    A = list_add(p, A, ast_format(p, E, S, Q));
}
/* {a=} shows its own text, then the value. */
pieces(A) ::= pieces(A) FIELD(L) values(E) ASSIGN(O) spec(S) FIELD_END. {
    O.span.start = L.span.end;
    while (p->text.bytes[O.span.end] == ' ') O.span.end++;
    A = list_add(p, A, ast_named(p, AST_STRING, O, NULL, NULL));
    A = list_add(p, A, ast_format(p, E, S, S == NULL));
}

%type conversion {bool}
conversion(A) ::= .              { A = false; }
conversion(A) ::= CONVERSION(C). { A = token_text(p, C).bytes[1] == 'r'; }

spec(A) ::= .                   { A = NULL; }
spec(A) ::= COLON(O) pieces(S). { A = ast_node(p, AST_FSTRING, O.span, S.first, NULL, NULL); }
