/* expression.c: compiles expressions. */
#include <string.h>

#include "lang/compiler.h"
#include "lang/operator.h"

static bool has_spread(const Ast *items) {
    for (; items; items = items->next)
        if (items->kind == AST_SPREAD) return true;
    return false;
}

/* Adds an item or a field to the tuple or record that lies under `above` other values. */
static void add_member(Compiler *k, const Ast *member, size_t above) {
    if (member->kind == AST_PAIR) {
        compile_value(k, member->a);
        compile_value(k, member->b);
        emit(k, DO_PUT, above, -2, member->a->span);
    } else {
        bool spread = member->kind == AST_SPREAD;
        compile_value(k, spread ? member->a : member);
        emit(k, spread ? DO_EXTEND : DO_PUSH, above, -1, member->span);
    }
}

static void end_scope(Compiler *k, size_t first, size_t end, Span span) {
    for (size_t slot = first; slot < end; slot++) {
        k->code->locals[slot].hidden = true;
        emit(k, DO_CLEAR, slot, 0, span);
    }
}

static void compile_clauses(Compiler *k, const Ast *clause, const Ast *member, long base) {
    if (!clause) {
        add_member(k, member, (size_t)(k->depth - base));
        return;
    }
    if (++k->unit->clause_depth > MAX_SYNTAX_DEPTH) {
        refuse_at(k->c, clause->span, ERR_LIMIT,
                  "the comprehension is nested too deeply: the limit is %d clauses",
                  MAX_SYNTAX_DEPTH);
    } else if (clause->kind == AST_FILTER) {
        Jumps skip = 0;
        compile_value(k, clause->a);
        emit_jump(k, DO_JUMP_UNLESS, &skip, -1, clause->a->span);
        compile_clauses(k, clause->next, member, base);
        land(k, skip);
    } else {
        Loop loop = {0};
        compile_value(k, clause->b);
        size_t first = k->code->local_count;
        declare_target(k, clause->a, true);
        size_t end = k->code->local_count;
        begin_iteration(k, &loop, clause->a, clause->b->span);
        compile_clauses(k, clause->next, member, base);
        end_iteration(k, &loop, clause->span);
        end_scope(k, first, end, clause->span);
    }
    k->unit->clause_depth--;
}

static size_t compile_each(Compiler *k, const Ast *items) {
    size_t count = 0;
    for (; items; items = items->next, count++) compile_value(k, items);
    return count;
}

static void compile_collection(Compiler *k, const Ast *node) {
    if (node->kind != AST_RECORD && !node->b && !has_spread(node->a)) {
        size_t count = compile_each(k, node->a);
        emit(k, DO_TUPLE, count, 1 - (long)count, node->span);
    } else {
        emit(k, node->kind == AST_RECORD ? DO_RECORD : DO_TUPLE, 0, 1, node->span);
        for (const Ast *member = node->a; member; member = member->next)
            compile_clauses(k, node->b, member, k->depth);
    }
    if (node->kind == AST_LIST) emit(k, DO_LIST, 0, 0, node->span);
}

static void emit_operator(Compiler *k, Operator op, Span span) {
    emit(k, DO_BINARY, 0, -1, span)->detail = (uint8_t)op;
}

/* Does at once the operator that was just emitted, if all that was emitted since `first` is it and
 * its operands, and those are numbers. One that fails is left to fail when it runs. */
static void fold_constants(Compiler *k, size_t first, size_t operands) {
    if (failed(k->c) || k->code->count != first + operands + 1) return;
    Instruction *in = &k->code->instructions[first], *last = &in[operands - 1];
    for (size_t i = 0; i < operands; i++)
        if (in[i].opcode != DO_CONSTANT || !value_is_weak(in[i].constant)) return;
    Interp *interp = k->unit->interp;
    Operator op = in[operands].detail;
    Value v = operands == 1 ? operate_unary(interp, op, in->constant)
                            : operate(interp, op, in->constant, last->constant);
    if (!value_ok(v)) {
        if (k->c->error.kind != ERR_MEMORY) error_clear(k->c);
        return;
    }
    value_replace(&last->constant, FAILURE);
    value_replace(&in->constant, v);
    k->code->count = first + 1;
}

static void compile_unary(Compiler *k, const Ast *node) {
    size_t first = k->code->count;
    compile_value(k, node->a);
    emit(k, DO_UNARY, 0, 0, node->span)->detail = (uint8_t)node->op;
    fold_constants(k, first, 1);
}

/* With the left operand on the stack, whose instructions start at `first`. */
static void finish_binary(Compiler *k, const Ast *node, size_t first) {
    Jumps settled = 0;
    if (node->op == OPR_AND || node->op == OPR_OR)
        emit_jump(k, DO_SHORT_CIRCUIT, &settled, 0, node->a->span)->detail = (uint8_t)node->op;
    compile_value(k, node->b);
    emit_operator(k, node->op, node->span);
    land(k, settled);
    fold_constants(k, first, 2);
}

/* `a + b + c` leans left, and may be of any length. */
static void compile_binary(Compiler *k, const Ast *node) {
    size_t first = k->code->count, count = 0;
    for (const Ast *link = node; link->kind == AST_BINARY; link = link->a) count++;
    const Ast **chain = arena_alloc(k->c, &k->unit->arena, count * sizeof(Ast *));
    if (!chain) return;
    for (size_t i = 0; i < count; i++, node = node->a) chain[i] = node;
    compile_value(k, node);
    while (count--) finish_binary(k, chain[count], first);
}

/* `a < b < c` is `a < b and b < c`, with b kept in a temporary. */
static void compile_comparison(Compiler *k, const Ast *node) {
    uint32_t kept = node->b->next ? local_add(k, (Local){.hidden = true}) : NO_SLOT;
    Jumps settled = 0;
    compile_value(k, node->a);
    for (const Ast *link = node->b; link; link = link->next) {
        Span span = node->span;
        span.focus = link->span.focus;
        if (link != node->b) {
            emit_jump(k, DO_SHORT_CIRCUIT, &settled, 0, span)->detail = OPR_AND;
            emit(k, DO_LOAD, kept, 1, span);
        }
        compile_value(k, link->a);
        if (link->next) {
            emit(k, DO_DUP, 0, 1, span);
            emit(k, DO_STORE, kept, -1, span);
        }
        emit_operator(k, link->op, span);
        if (link != node->b) emit_operator(k, OPR_AND, span);
    }
    land(k, settled);
    if (kept != NO_SLOT) emit(k, DO_CLEAR, kept, 0, node->span);
}

/* `arg("lr")` mentions lr; with a name that is computed, it might be any. */
static void note_use_of_arg(Compiler *k, const Ast *name, const Ast *argument) {
    if (!k->unit->program || !chars_are(name->text, "arg")) return;
    if (argument && argument->kind == AST_STRING)
        mention(k, argument->text);
    else
        k->unit->program->asks_any_arg = true;
}

/* Gives the number of arguments that this leaves above the function: `a.f` leaves one. */
static size_t compile_callee(Compiler *k, const Ast *call) {
    const Ast *callee = call->a;
    if (callee->kind == AST_FIELD && !callee->parenthesized) {
        note_use_of_arg(k, callee, callee->a);
        compile_value(k, callee->a);
        emit_read(k, DO_METHOD, callee);
        return 1;
    }
    if (callee->kind == AST_NAME) {
        note_use_of_arg(k, callee, call->b);
        emit_read(k, DO_LOAD_CALLEE, callee);
    } else {
        compile_value(k, callee);
    }
    return 0;
}

/* Gives the tuple of their names. */
static Value compile_named_arguments(Compiler *k, const Ast *arguments) {
    Value names = tuple_new(k->c, 0);
    for (const Ast *argument = arguments; argument && !failed(k->c); argument = argument->next) {
        if (argument->kind != AST_PAIR) {
            refuse_at(k->c, argument->span, ERR_SYNTAX,
                      "a positional argument cannot follow a named one");
            break;
        }
        Chars name = argument->a->text;
        tuple_push(k->c, names.tuple, value_string(k->c, name.bytes, name.length));
        compile_value(k, argument->b);
    }
    return names;
}

static bool is_same_name(const Ast *a, const Ast *b) {
    return a->kind == AST_NAME && b->kind == AST_NAME && a->text.length == b->text.length &&
           !memcmp(a->text.bytes, b->text.bytes, a->text.length);
}

static size_t occurrences(const Ast *list, const Ast *name) {
    size_t count = 0;
    for (; list; list = list->next) {
        const Ast *node = list;
        for (; node->kind == AST_BINARY; node = node->a) count += occurrences(node->b, name);
        count += is_same_name(node, name) + occurrences(node->a, name) +
                 occurrences(node->b, name) + occurrences(node->c, name);
    }
    return count;
}

/* In `a = f(a)`, the variable's own hold on the array would make f copy it to update it. But in
 * `b[a], a = f(a)`, another of the `targets` still needs it. */
static void let_go_of_arguments(Compiler *k, const Ast *call, const Ast *targets,
                                const Ast *target) {
    for (const Ast *item = target->kind == AST_TUPLE && !target->b ? target->a : NULL; item;
         item = item->next)
        let_go_of_arguments(k, call, targets, item);
    bool passed = call->a->kind == AST_FIELD && is_same_name(call->a->a, target);
    for (const Ast *argument = call->b; argument; argument = argument->next)
        passed |= is_same_name(argument->kind == AST_PAIR ? argument->b : argument, target);
    if (passed && occurrences(targets, target) == 1) emit_write(k, DO_LET_GO, target, 0);
}

void compile_call(Compiler *k, const Ast *node, unsigned flags, const Ast *target) {
    long base = k->depth;
    size_t count = compile_callee(k, node);
    if (has_spread(node->b)) {
        emit(k, DO_TUPLE, count, 1 - (long)count, node->span);
        flags |= CALL_SPREAD;
        count = 1;
    }
    const Ast *argument = node->b;
    for (; argument && argument->kind != AST_PAIR; argument = argument->next) {
        if (flags & CALL_SPREAD) {
            add_member(k, argument, 0);
        } else {
            compile_value(k, argument);
            count++;
        }
    }
    Value names = argument ? compile_named_arguments(k, argument) : FAILURE;
    if (target) let_go_of_arguments(k, node, target, target);
    Instruction *call = emit(k, DO_CALL, count, base + 1 - k->depth, node->span);
    call->detail = (uint8_t)flags;
    value_replace(&call->constant, names);
}

static void compile_or_none(Compiler *k, const Ast *node, Span span) {
    if (node)
        compile_value(k, node);
    else
        emit_constant(k, NONE, span);
}

static Value literal(Ctx *c, const Ast *node) {
    switch (node->kind) {
    case AST_TRUE: return value_bool(true);
    case AST_FALSE: return value_bool(false);
    case AST_ELLIPSIS: return (Value){.kind = V_ELLIPSIS};
    case AST_INTEGER: return value_integer(c, node->integer);
    case AST_FLOAT: return value_float(node->real);
    case AST_IMAGINARY: return value_complex(c, 0, node->real);
    case AST_STRING: return value_string(c, node->text.bytes, node->text.length);
    default: return NONE;
    }
}

void compile_value(Compiler *k, const Ast *node) {
    if (failed(k->c)) return;
    switch (node->kind) {
    case AST_NONE:
    case AST_TRUE:
    case AST_FALSE:
    case AST_ELLIPSIS:
    case AST_INTEGER:
    case AST_FLOAT:
    case AST_IMAGINARY:
    case AST_STRING: emit_constant(k, literal(k->c, node), node->span); break;
    case AST_FSTRING: {
        size_t count = compile_each(k, node->a);
        emit(k, DO_JOIN, count, 1 - (long)count, node->span);
        break;
    }
    case AST_FORMAT:
        compile_value(k, node->a);
        if (node->quoted) emit(k, DO_QUOTE, 0, 0, node->span);
        compile_or_none(k, node->b, node->span);
        emit(k, DO_FORMAT, 0, -1, node->span);
        break;
    case AST_NAME:
        note_use_of_arg(k, node, NULL);
        emit_read(k, DO_LOAD, node);
        break;
    case AST_TUPLE:
    case AST_LIST:
    case AST_RECORD: compile_collection(k, node); break;
    case AST_SPREAD:
        refuse_at(k->c, node->span, ERR_SYNTAX, "'*' spreads only in a call, a tuple or a list");
        break;
    case AST_UNARY: compile_unary(k, node); break;
    case AST_BINARY: compile_binary(k, node); break;
    case AST_COMPARE: compile_comparison(k, node); break;
    case AST_CALL: compile_call(k, node, 0, NULL); break;
    case AST_INDEX:
        compile_value(k, node->a);
        compile_value(k, node->b);
        emit(k, DO_INDEX, 0, -1, node->span);
        break;
    case AST_SLICE:
        compile_or_none(k, node->a, node->span);
        compile_or_none(k, node->b, node->span);
        compile_or_none(k, node->c, node->span);
        emit(k, DO_SLICE, 0, -2, node->span);
        break;
    case AST_FIELD: {
        Symbol *name = symbol_of(k, node);
        compile_value(k, node->a);
        emit(k, DO_FIELD, 0, 0, node->span)->symbol = name;
        break;
    }
    case AST_FUNCTION: compile_function(k, node); break;
    default: compile_statement(k, node, true); break;
    }
}
