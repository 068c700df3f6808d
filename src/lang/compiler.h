/* compiler.h: what the parts of the compiler share: scope.c resolves names, and expression.c and
 * statement.c walk the tree. After an error they emit nothing, so a walk needs no checks. */
#pragma once

#include "lang/machine.h"

/* A file that is imported. It is compiled after the file that names it. */
typedef struct Import {
    struct Import *next;
    Code *code;
    Span site;
    const char *path, *real_path;
} Import;

/* One program, with the files that it imports. */
typedef struct {
    Interp *interp;
    ParsedProgram *program; /* NULL for the library's code, which sees no variables */
    Arena arena;            /* of syntax trees and imports */
    Import *imports;
    int clause_depth;
    Instruction spare;
} Unit;

/* Jumps that wait for their target, linked through their n: 1 + the latest, or 0. */
typedef uint32_t Jumps;

typedef struct Loop {
    struct Loop *outer;
    uint32_t start;
    long depth;
    Jumps exits;
} Loop;

/* One function or file. */
typedef struct Compiler {
    Ctx *c;
    Unit *unit;
    struct Compiler *outer;
    Code *code;
    Symbol *self; /* the name by which a nested function can call itself */
    const Annotation *result_type;
    Loop *loop;
    long depth; /* of the stack */
} Compiler;

/* emit.c */

/* The interpreter lists it, and frees it at its own end. */
Code *code_new(Interp *interp, bool in_library);
void code_free(Code *code);

/* `effect` is the change in the stack's depth. The result is valid until the next emit. */
Instruction *emit(Compiler *k, Opcode opcode, size_t n, long effect, Span span);
void emit_constant(Compiler *k, Value v, Span span); /* takes `v` */
Instruction *emit_jump(Compiler *k, Opcode opcode, Jumps *jumps, long effect, Span span);
void land(Compiler *k, Jumps jumps); /* at the next instruction */

/* scope.c */

Symbol *symbol_of(Compiler *k, const Ast *node);

/* Notes a name for program_mentions. */
void mention(Compiler *k, Chars name);

uint32_t local_add(Compiler *k, Local local);
uint32_t local_find(const Compiler *k, const Symbol *symbol); /* or NO_SLOT */

/* Makes a local of each name in an assignment's target. `fresh` ones shadow any others. */
void declare_target(Compiler *k, const Ast *target, bool fresh);

/* The same, for every assignment in a function's body. */
void declare_assigned(Compiler *k, const Ast *body);

/* An instruction on the variable that `name` is to a reader, or to a writer. */
void emit_read(Compiler *k, Opcode opcode, const Ast *name);
Instruction *emit_write(Compiler *k, Opcode opcode, const Ast *name, long effect);

/* expression.c: leaves the value on the stack. */
void compile_value(Compiler *k, const Ast *node);

/* `target`, unless NULL, is what the result is about to be assigned to. */
void compile_call(Compiler *k, const Ast *node, unsigned flags, const Ast *target);

/* statement.c */

/* Any node. It leaves a value on the stack if one is `wanted`. */
void compile_statement(Compiler *k, const Ast *node, bool wanted);
void compile_function(Compiler *k, const Ast *node);

/* With a sequence on the stack: the parts of a loop over it that stand around the body. */
void begin_iteration(Compiler *k, Loop *loop, const Ast *target, Span span);
void end_iteration(Compiler *k, Loop *loop, Span span);

/* compile.c */

Code *request_import(Compiler *k, const Ast *node);

/* Fills in `program` from a source. */
bool compile_program(Interp *interp, ParsedProgram *program, uint32_t source, bool *incomplete);

/* The value of a tree that uses only built-ins. A named function gives itself. */
Value evaluate_in_library(Interp *interp, const Ast *node);
