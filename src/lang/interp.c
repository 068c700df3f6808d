/* interp.c: the interpreter's life, and programs from text to result. */
#include <string.h>

#include "base/memory.h"
#include "lang/compiler.h"
#include "lang/frame.h"
#include "lang/names.h"

Interp *interp_new(Ctx *c) {
    Interp *interp = mem_zeroed(c, 1, sizeof *interp);
    if (!interp) return NULL;
    interp->c = c;
    interp->session.interp = interp;
    interp->session.out = stdout;
    interp->args = record_new(c);
    interp->symbol_names = record_new(c);
    if (value_ok(interp->args) && value_ok(interp->symbol_names)) return interp;
    interp_free(interp);
    return NULL;
}

void interp_free(Interp *interp) {
    if (!interp) return;
    for (size_t i = 0; value_ok(interp->symbol_names) && i < interp->symbol_names.record->count;
         i++) {
        value_release(interp->symbols[i]->variable);
        value_release(interp->symbols[i]->builtin);
    }
    for (Op op = 0; op < OP_COUNT; op++)
        for (int i = 0; i < MAX_ARITY; i++) value_release(interp->slopes[op][i]);
    for (Code *code = interp->newest_code; code; code = code->older) code_free(code);
    value_release(interp->args);
    value_release(interp->symbol_names);
    mem_free(interp->symbols);
    sources_free(&interp->sources);
    arena_free(&interp->arena);
    mem_free(interp);
}

Session *interp_session(Interp *interp) { return &interp->session; }

const Sources *interp_sources(const Interp *interp) { return &interp->sources; }

bool interp_bind(Interp *interp, const char *name, Value v) {
    Symbol *symbol = value_ok(v) ? symbol_intern(interp, name, strlen(name)) : NULL;
    if (symbol) return value_replace(&symbol->variable, v);
    value_release(v);
    return false;
}

bool interp_bind_arg(Interp *interp, const char *name, Value v) {
    if (record_put(interp->c, interp->args.record, name, strlen(name), value_retain(v)))
        return interp_bind(interp, name, v);
    value_release(v);
    return false;
}

void interp_forget(Interp *interp) {
    for (size_t i = 0; i < interp->symbol_names.record->count; i++)
        value_replace(&interp->symbols[i]->variable, FAILURE);
    for (size_t i = 0; i < interp->args.record->count; i++)
        value_replace(&interp->args.record->fields[i].value, NONE);
}

/* Programs */

static ParsedProgram *program_new(Interp *interp, uint32_t source, bool *incomplete) {
    ParsedProgram *program = source ? mem_zeroed(interp->c, 1, sizeof *program) : NULL;
    if (!program) return NULL;
    program->interp = interp;
    program->mentions = record_new(interp->c);
    if (value_ok(program->mentions) && compile_program(interp, program, source, incomplete))
        return program;
    program_free(program);
    return NULL;
}

/* Whatever went wrong before has been dealt with. */
static void start_afresh(Interp *interp) {
    interp->unwinding = false;
    interp->c->here = (Span){0};
}

ParsedProgram *interp_parse(Interp *interp, const char *path, const char *text, size_t length,
                            bool *incomplete) {
    start_afresh(interp);
    if (incomplete) *incomplete = false;
    uint32_t source = sources_add(interp->c, &interp->sources, path, (Chars){text, length});
    return program_new(interp, source, incomplete);
}

ParsedProgram *interp_parse_file(Interp *interp, const char *path) {
    start_afresh(interp);
    return program_new(interp, sources_read(interp->c, &interp->sources, path), NULL);
}

void program_free(ParsedProgram *program) {
    if (!program) return;
    value_release(program->mentions);
    mem_free(program);
}

bool program_mentions(const ParsedProgram *program, const char *name) {
    return program->asks_any_arg ||
           record_find_text(program->mentions.record, name, strlen(name)) >= 0;
}

Span program_last_statement(const ParsedProgram *program) { return program->last_statement; }

Value interp_run(Interp *interp, const ParsedProgram *program) {
    start_afresh(interp);
    program->code->last_run = ++interp->run;
    Value result = machine_run(interp, frame_new(interp, program->code, NULL));
    interp->c->here = program->last_statement;
    return result;
}

/* Literals */

static bool is_literal(const Ast *node) {
    DType dtype;
    switch (node->kind) {
    case AST_NONE:
    case AST_TRUE:
    case AST_FALSE:
    case AST_INTEGER:
    case AST_FLOAT:
    case AST_IMAGINARY:
    case AST_STRING: return true;
    case AST_NAME:
        return dtype_find(node->text.bytes, node->text.length, &dtype) ||
               chars_are(node->text, "nan") || chars_are(node->text, "inf");
    case AST_UNARY: return (node->op == OPR_NEGATE || node->op == OPR_PLUS) && is_literal(node->a);
    case AST_BINARY:
        return (node->op == OPR_ADD || node->op == OPR_SUBTRACT) && node->a->kind != AST_BINARY &&
               is_literal(node->a) && node->b->kind == AST_IMAGINARY;
    case AST_PAIR: return is_literal(node->a) && is_literal(node->b);
    case AST_TUPLE:
    case AST_LIST:
    case AST_RECORD:
        for (const Ast *item = node->a; item; item = item->next)
            if (!is_literal(item)) return false;
        return !node->b;
    default: return false;
    }
}

Value interp_literal(Interp *interp, const char *text) {
    Ctx *c = interp->c;
    Arena arena = {0};
    const Ast *tree = ast_parse(c, &arena, 0, (Chars){text, strlen(text)}, NULL);
    const Ast *only = tree && tree->a && !tree->a->next ? tree->a : NULL;
    if (c->error.kind == ERR_SYNTAX) error_clear(c);
    bool is_whole = only && only->span.end == strlen(text); /* not "1#old.npy" */
    Value v = is_whole && is_literal(only) ? evaluate_in_library(interp, only) : FAILURE;
    arena_free(&arena);
    return v;
}
