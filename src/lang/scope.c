/* scope.c: resolves names to slots. */
#include "base/memory.h"
#include "lang/compiler.h"
#include "lang/names.h"

Symbol *symbol_of(Compiler *k, const Ast *node) {
    return symbol_intern(k->unit->interp, node->text.bytes, node->text.length);
}

void mention(Compiler *k, Chars name) {
    if (!k->unit->program) return;
    Record *mentions = k->unit->program->mentions.record;
    if (record_find_text(mentions, name.bytes, name.length) < 0)
        record_put(k->c, mentions, name.bytes, name.length, NONE);
}

uint32_t local_add(Compiler *k, Local local) {
    Code *code = k->code;
    if (!mem_reserve(k->c, &code->locals, &code->local_capacity, code->local_count + 1,
                     sizeof local))
        return NO_SLOT;
    local.inherited = NO_SLOT;
    code->locals[code->local_count] = local;
    return (uint32_t)code->local_count++;
}

uint32_t local_find(const Compiler *k, const Symbol *symbol) {
    for (size_t i = k->code->local_count; i--;)
        if (k->code->locals[i].symbol == symbol && !k->code->locals[i].hidden) return (uint32_t)i;
    return NO_SLOT;
}

static void declare(Compiler *k, const Ast *name, bool fresh) {
    Symbol *symbol = symbol_of(k, name);
    if (fresh || local_find(k, symbol) == NO_SLOT)
        local_add(k, (Local){.symbol = symbol, .own = true, .bound = fresh});
}

void declare_target(Compiler *k, const Ast *target, bool fresh) {
    if (target->kind == AST_NAME) declare(k, target, fresh);
    if (target->kind == AST_TUPLE || target->kind == AST_LIST || target->kind == AST_SPREAD)
        for (const Ast *item = target->a; item; item = item->next) declare_target(k, item, fresh);
}

void declare_assigned(Compiler *k, const Ast *body) {
    for (const Ast *node = body; node; node = node->next) {
        if (node->kind == AST_FUNCTION) {
            if (node->text.length) declare(k, node, false);
            continue;
        }
        if (node->kind == AST_ASSIGN || node->kind == AST_FOR)
            for (const Ast *target = node->a; target; target = target->next)
                declare_target(k, target, false);
        const Ast *left = node->a;
        for (; left && left->kind == AST_BINARY && !left->next; left = left->a)
            declare_assigned(k, left->b);
        declare_assigned(k, left);
        declare_assigned(k, node->b);
        declare_assigned(k, node->c);
    }
}

/* The slot that a reader finds `symbol` in. A name that an enclosing function has is inherited,
 * even if this one assigns it too: `n = n + 1` reads the outer n. */
static uint32_t resolve(Compiler *k, Symbol *symbol) {
    uint32_t slot = local_find(k, symbol);
    if (!k->outer || (slot != NO_SLOT && k->code->locals[slot].bound)) return slot;
    uint32_t origin = symbol == k->self ? SELF : resolve(k->outer, symbol);
    if (origin == NO_SLOT) return slot;
    if (slot == NO_SLOT) slot = local_add(k, (Local){.symbol = symbol});
    if (slot != NO_SLOT) k->code->locals[slot].inherited = origin;
    k->code->inherits = true;
    return slot;
}

void emit_read(Compiler *k, Opcode opcode, const Ast *name) {
    Symbol *symbol = symbol_of(k, name);
    if (!symbol) return;
    uint32_t slot = resolve(k, symbol);
    if (k->unit->program && (slot == NO_SLOT || !k->code->locals[slot].bound)) {
        mention(k, name->text);
        symbol->read_from_afar |= k->code != k->unit->program->code;
    }
    emit(k, opcode, slot, 1, name->span)->symbol = symbol;
}

Instruction *emit_write(Compiler *k, Opcode opcode, const Ast *name, long effect) {
    Symbol *symbol = symbol_of(k, name);
    if (!symbol) return &k->unit->spare;
    uint32_t slot = local_find(k, symbol);
    if (!k->code->is_function) {
        mention(k, name->text);
        symbol->read_from_afar |= k->unit->program && k->code != k->unit->program->code;
    } else if (slot == NO_SLOT || !k->code->locals[slot].own) {
        if (opcode == DO_STORE)
            slot = local_add(k, (Local){.symbol = symbol, .own = true});
        else
            refuse_foreign_update(k->c, symbol, name->span);
    }
    Instruction *in = emit(k, opcode, slot, effect, name->span);
    in->symbol = symbol;
    return in;
}
