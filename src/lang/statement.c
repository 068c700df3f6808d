/* statement.c: compiles statements, control flow and functions. */
#include "lang/annotation.h"
#include "lang/compiler.h"

/* Assignment */

static bool is_path(const Ast *target) {
    return target->kind == AST_INDEX || target->kind == AST_FIELD;
}

/* Pushes the keys that lead from a variable to `target`: r.w[0] is r["w"][0]. Gives the
 * variable's name, or NULL. */
static const Ast *compile_keys(Compiler *k, const Ast *target, uint16_t *keys) {
    if (target->kind == AST_NAME) return target;
    if (!is_path(target)) {
        refuse_at(k->c, target->span, ERR_SYNTAX, "cannot assign to this");
        error_hint(k->c, "assign to a name, or to a field or an element of one; `==` compares");
        return NULL;
    }
    const Ast *root = compile_keys(k, target->a, keys);
    if (target->kind == AST_INDEX)
        compile_value(k, target->b);
    else
        emit_constant(k, value_string(k->c, target->text.bytes, target->text.length), target->span);
    ++*keys;
    return root;
}

static void emit_store(Compiler *k, const Ast *root, uint16_t keys, Span span) {
    Instruction *in = emit_write(k, keys ? DO_STORE_PATH : DO_STORE, root, -1 - keys);
    in->keys = keys;
    in->span = span;
}

/* Of the value on the stack. */
static void compile_store(Compiler *k, const Ast *target);

static void compile_unpacking(Compiler *k, const Ast *target) {
    long count = 0;
    Value rest = NONE;
    for (const Ast *item = target->a; item; item = item->next, count++) {
        if (item->kind != AST_SPREAD) continue;
        if (!value_is_none(rest))
            refuse_at(k->c, item->span, ERR_SYNTAX, "only one name can take the rest");
        rest = value_int(count);
    }
    value_replace(&emit(k, DO_UNPACK, (size_t)count, count - 1, target->span)->constant, rest);
    for (const Ast *item = target->a; item; item = item->next)
        compile_store(k, item->kind == AST_SPREAD ? item->a : item);
}

static void compile_store(Compiler *k, const Ast *target) {
    if ((target->kind == AST_TUPLE || target->kind == AST_LIST) && !target->b) {
        compile_unpacking(k, target);
        return;
    }
    uint16_t keys = 0;
    const Ast *root = compile_keys(k, target, &keys);
    if (root) emit_store(k, root, keys, target->span);
}

/* Whether it has the form `a, b = c, d`, which needs no tuple. */
static bool is_parallel(const Ast *target, const Ast *value) {
    if (target->next || target->kind != AST_TUPLE || value->kind != AST_TUPLE || target->b ||
        value->b)
        return false;
    for (target = target->a, value = value->a; target && value;
         target = target->next, value = value->next)
        if (target->kind == AST_SPREAD || value->kind == AST_SPREAD) return false;
    return !target && !value;
}

static void compile_parallel(Compiler *k, const Ast *targets, const Ast *values) {
    for (size_t count = 0; values; values = values->next, count++) {
        compile_value(k, values);
        if (count) emit(k, DO_SINK, count, 0, values->span);
    }
    for (; targets; targets = targets->next) compile_store(k, targets);
}

static void compile_assignment(Compiler *k, const Ast *node) {
    if (is_parallel(node->a, node->b)) {
        compile_parallel(k, node->a->a, node->b->a);
        return;
    }
    if (node->b->kind == AST_CALL)
        compile_call(k, node->b, 0, node->a);
    else
        compile_value(k, node->b);
    for (const Ast *target = node->a; target; target = target->next) {
        if (target->next) emit(k, DO_DUP, 0, 1, target->span);
        compile_store(k, target);
    }
}

static void compile_augment(Compiler *k, const Ast *node) {
    uint16_t keys = 0;
    const Ast *root = compile_keys(k, node->a, &keys);
    if (!root) return;
    emit_write(k, DO_LOAD_OWN, root, 1);
    if (keys) emit(k, DO_FOLLOW, 0, 0, node->a->span)->keys = keys;
    compile_value(k, node->b);
    emit(k, DO_AUGMENT, 0, -1, node->span)->detail = (uint8_t)node->op;
    if (keys) emit(k, DO_SINK, keys, 0, node->span);
    emit_store(k, root, keys, node->span);
}

/* Control */

static void compile_if(Compiler *k, const Ast *node, bool wanted) {
    Jumps otherwise = 0, end = 0;
    compile_value(k, node->a);
    emit_jump(k, DO_JUMP_UNLESS, &otherwise, -1, node->a->span);
    compile_statement(k, node->b, wanted);
    if (node->c || wanted) emit_jump(k, DO_JUMP, &end, -wanted, node->span);
    land(k, otherwise);
    if (node->c)
        compile_statement(k, node->c, wanted);
    else if (wanted)
        emit_constant(k, NONE, node->span);
    land(k, end);
}

static void begin_loop(Compiler *k, Loop *loop) {
    *loop = (Loop){.outer = k->loop, .start = (uint32_t)k->code->count, .depth = k->depth};
}

static void end_loop(Compiler *k, Loop *loop, Span span) {
    emit(k, DO_LOOP, loop->start, 0, span);
    land(k, loop->exits);
    k->loop = loop->outer;
}

void begin_iteration(Compiler *k, Loop *loop, const Ast *target, Span span) {
    emit_constant(k, value_int(0), span);
    begin_loop(k, loop);
    emit_jump(k, DO_NEXT, &loop->exits, 1, span);
    compile_store(k, target);
    k->loop = loop;
}

void end_iteration(Compiler *k, Loop *loop, Span span) {
    end_loop(k, loop, span);
    emit(k, DO_POP, 2, -2, span);
}

static void compile_while(Compiler *k, const Ast *node) {
    Loop loop;
    begin_loop(k, &loop);
    compile_value(k, node->a);
    emit_jump(k, DO_JUMP_UNLESS, &loop.exits, -1, node->a->span);
    k->loop = &loop;
    compile_statement(k, node->b, false);
    end_loop(k, &loop, node->span);
}

static void compile_for(Compiler *k, const Ast *node) {
    Loop loop;
    compile_value(k, node->b);
    begin_iteration(k, &loop, node->a, node->b->span);
    compile_statement(k, node->c, false);
    end_iteration(k, &loop, node->span);
}

static void compile_loop_exit(Compiler *k, const Ast *node) {
    bool is_break = node->kind == AST_BREAK;
    if (!k->loop) {
        refuse_at(k->c, node->span, ERR_SYNTAX, "'%s' is outside any loop",
                  is_break ? "break" : "continue");
        return;
    }
    if (k->depth > k->loop->depth)
        emit(k, DO_POP, (size_t)(k->depth - k->loop->depth), 0, node->span);
    if (is_break)
        emit_jump(k, DO_JUMP, &k->loop->exits, 0, node->span);
    else
        emit(k, DO_LOOP, k->loop->start, 0, node->span);
}

/* Functions */

static void emit_return(Compiler *k, Span span) {
    if (k->result_type) emit(k, DO_CHECK, 0, 0, span)->annotation = k->result_type;
    emit(k, DO_RETURN, 0, -1, span);
}

static void compile_return(Compiler *k, const Ast *node) {
    if (!k->code->is_function) {
        refuse_at(k->c, node->span, ERR_SYNTAX, "'return' is outside any function");
        error_hint(k->c, "the last expression is a program's result; exit() stops it");
    }
    if (node->a)
        compile_value(k, node->a);
    else
        emit_constant(k, NONE, node->span);
    emit_return(k, node->a ? node->a->span : node->span);
}

/* Declares them in `inner`, and evaluates their defaults in the code around it. */
static void compile_parameters(Compiler *inner, const Ast *parameters) {
    Code *code = inner->code;
    for (const Ast *p = parameters; p && !failed(inner->c); p = p->next) {
        Symbol *symbol = symbol_of(inner, p);
        if (local_find(inner, symbol) != NO_SLOT)
            refuse_at(inner->c, p->span, ERR_SYNTAX, "two parameters are named '%.*s'",
                      (int)p->text.length, p->text.bytes);
        if (p->kind == AST_REST && code->rest != NO_SLOT)
            refuse_at(inner->c, p->span, ERR_SYNTAX, "only one parameter can take the rest");
        if (p->kind == AST_REST) code->rest = code->parameter_count;
        if (p->b) compile_value(inner->outer, p->b);
        local_add(inner, (Local){symbol, .own = true, .bound = true, .has_default = p->b != NULL});
        code->parameter_count++;
    }
}

static void compile_checks(Compiler *k, const Ast *function) {
    uint32_t slot = 0;
    for (const Ast *p = function->a; p; p = p->next, slot++) {
        if (!p->a) continue;
        const Annotation *annotation = annotation_compile(k, p->a, p);
        emit(k, DO_LOAD, slot, 1, p->span);
        emit(k, DO_CHECK, 0, 0, p->a->span)->annotation = annotation;
        emit(k, DO_POP, 1, -1, p->span);
    }
    if (function->b) k->result_type = annotation_compile(k, function->b, NULL);
}

static const Ast *last_statement(const Ast *body) {
    if (body->kind != AST_BLOCK || !body->a) return body;
    for (body = body->a; body->next;) body = body->next;
    return body;
}

/* A jump to a return becomes one. Jumps lead forward, so a chain of them collapses too. */
static void return_early(Code *code) {
    for (size_t i = code->count; i--;) {
        Instruction *in = &code->instructions[i];
        if (in->opcode == DO_JUMP && code->instructions[in->n].opcode == DO_RETURN)
            in->opcode = DO_RETURN;
    }
}

void compile_function(Compiler *k, const Ast *node) {
    Symbol *name = node->text.length ? symbol_of(k, node) : NULL;
    Code *code = code_new(k->unit->interp, k->code->in_library);
    if (!code) return;
    code->is_function = true;
    code->definition = node->span;
    code->name = name ? name->name->bytes : NULL;
    Compiler inner = {k->c, k->unit, k, code, .self = k->code->is_function ? name : NULL};

    long base = k->depth;
    compile_parameters(&inner, node->a);
    compile_checks(&inner, node);
    declare_assigned(&inner, node->c);
    compile_statement(&inner, node->c, true);
    emit_return(&inner, last_statement(node->c)->span);
    if (!failed(k->c)) return_early(code);
    emit(k, DO_CLOSURE, (size_t)(k->depth - base), base + 1 - k->depth, node->span)->code = code;
}

void compile_statement(Compiler *k, const Ast *node, bool wanted) {
    if (failed(k->c)) return;
    bool has_value = false;
    switch (node->kind) {
    case AST_BLOCK:
        for (const Ast *s = node->a; s; s = s->next) compile_statement(k, s, wanted && !s->next);
        has_value = wanted && node->a;
        break;
    case AST_IF:
        compile_if(k, node, wanted);
        has_value = wanted;
        break;
    case AST_ASSIGN: compile_assignment(k, node); break;
    case AST_AUGMENT: compile_augment(k, node); break;
    case AST_WHILE: compile_while(k, node); break;
    case AST_FOR: compile_for(k, node); break;
    case AST_BREAK:
    case AST_CONTINUE: compile_loop_exit(k, node); break;
    case AST_RETURN: compile_return(k, node); break;
    case AST_IMPORT: {
        Code *file = request_import(k, node);
        emit(k, DO_IMPORT, 0, 1, node->span)->code = file;
        emit(k, DO_POP, 1, -1, node->span);
        break;
    }
    case AST_FUNCTION:
        compile_function(k, node);
        has_value = !node->text.length;
        if (!has_value) emit_write(k, DO_STORE, node, -1);
        break;
    case AST_CALL:
        compile_call(k, node, wanted ? 0 : CALL_DISCARDED, NULL);
        has_value = true;
        break;
    default:
        compile_value(k, node);
        has_value = true;
        break;
    }
    if (wanted && !has_value) emit_constant(k, NONE, node->span);
    if (!wanted && has_value) emit(k, DO_POP, 1, -1, node->span);
}
