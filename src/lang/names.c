#include "lang/names.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "lang/array/array.h"
#include "lang/call.h"
#include "lang/check/check.h"
#include "lang/comparison.h"
#include "lang/compiler.h"
#include "lang/core.h"
#include "lang/files.h"
#include "lang/library.h"
#include "lang/plots.h"
#include "lang/sparse.h"
#include "lang/transform/wrapper.h"

static const struct {
    char name[4];
    double value;
} constants[] = {{"nan", NAN}, {"inf", INFINITY}, {"pi", M_PI}, {"e", M_E}};

Symbol *symbol_intern(Interp *interp, const char *name, size_t length) {
    Ctx *c = interp->c;
    Record *names = interp->symbol_names.record;
    ptrdiff_t found = record_find_text(names, name, length);
    if (found >= 0) return interp->symbols[found];
    size_t position = names->count;
    Symbol *symbol = arena_alloc(c, &interp->arena, sizeof *symbol);
    if (!symbol ||
        !mem_reserve(c, &interp->symbols, &interp->symbol_capacity, position + 1, sizeof symbol) ||
        !record_put(c, names, name, length, NONE))
        return NULL;
    *symbol = (Symbol){.name = names->fields[position].name, .number = position};
    return interp->symbols[position] = symbol;
}

/* Built-ins */

/* Those that are written in C. */
static const Builtin *const tables[] = {
    core_builtins, computing_builtins,   collection_builtins, file_builtins,    derivative_builtins,
    vmap_builtins, compile_builtins,     infer_builtins,      sparse_builtins,  comparison_builtins,
    plot_builtins, elementwise_builtins, argument_builtins,   fold_builtins,    index_builtins,
    join_builtins, make_builtins,        random_builtins,     routine_builtins, statistics_builtins,
    type_builtins, view_builtins,
};

bool builtins_visit(Ctx *c, bool (*visit)(Ctx *, void *, const BuiltinDoc *), void *state) {
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const Builtin *b = tables[i]; b->name; b++)
            if (b->name[0] != '_' &&
                !visit(c, state, &(BuiltinDoc){NULL, b->name, b->parameters, b->help}))
                return false;
    for (int i = 0; library_names[i][0]; i++) {
        BuiltinDoc doc = library_function(i).doc;
        if (doc.name[0] != '_' && !visit(c, state, &doc)) return false;
    }
    return true;
}

Value builtin_from_source(Interp *interp, const char *name, const char *source, unsigned flags) {
    Arena arena = {0};
    const Ast *tree = ast_parse(interp->c, &arena, 0, (Chars){source, strlen(source)}, NULL);
    Value v = tree ? evaluate_in_library(interp, tree->a) : FAILURE;
    arena_free(&arena);
    if (!value_ok(v)) {
        error_prefix(interp->c, "in the definition of %s: ", name);
        return FAILURE;
    }
    v.function->code->name = name;
    v.function->is_builtin = true;
    v.function->flags = flags;
    return v;
}

static Value compile_native(Interp *interp, const Builtin *builtin) {
    Text source = {0};
    Value v = text_printf(interp->c, &source, "fn(%s) = none", builtin->parameters)
                  ? builtin_from_source(interp, builtin->name, source.bytes, builtin->flags)
                  : FAILURE;
    if (value_ok(v)) v.function->native = builtin;
    text_free(&source);
    return v;
}

static bool is_named(const char *candidate, const String *name) {
    return candidate[0] == name->bytes[0] && !strcmp(candidate, name->bytes);
}

static Value make_builtin(Interp *interp, const String *name) {
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const Builtin *b = tables[i]; b->name; b++)
            if (is_named(b->name, name)) return compile_native(interp, b);
    for (int i = 0; library_names[i][0]; i++) {
        if (!is_named(library_names[i], name)) continue;
        LibraryFunction f = library_function(i);
        return builtin_from_source(interp, f.doc.name, f.source, f.flags);
    }
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (!strcmp(constants[i].name, name->bytes)) return value_float(constants[i].value);
    DType dtype;
    return dtype_find(name->bytes, name->length, &dtype) ? value_dtype(dtype) : FAILURE;
}

Value symbol_builtin(Interp *interp, Symbol *symbol, bool private_too) {
    if (symbol_is_private(symbol) && !private_too) return FAILURE;
    if (!value_ok(symbol->builtin)) symbol->builtin = make_builtin(interp, symbol->name);
    return symbol->builtin;
}

const char *builtin_name(Value v) {
    return v.kind == V_FUNCTION && v.function->is_builtin ? v.function->code->name : NULL;
}

Value interp_variable(const Interp *interp, const char *name, size_t length) {
    ptrdiff_t found = record_find_text(interp->symbol_names.record, name, length);
    return found < 0 ? FAILURE : interp->symbols[found]->variable;
}

Value interp_callee(Interp *interp, const char *name, size_t length) {
    Symbol *symbol = symbol_intern(interp, name, length);
    if (!symbol) return FAILURE;
    return is_callable(symbol->variable) ? symbol->variable : symbol_builtin(interp, symbol, false);
}

/* Listing names */

void interp_visit_variables(Interp *interp, void (*visit)(void *, const char *, Value),
                            void *state) {
    for (size_t i = 0; i < interp->symbol_names.record->count; i++) {
        const Symbol *symbol = interp->symbols[i];
        if (value_ok(symbol->variable)) visit(state, symbol->name->bytes, symbol->variable);
    }
}

typedef struct {
    void (*visit)(void *state, const char *name);
    void *state;
} NameVisitor;

static bool visit_builtin_name(Ctx *c, void *state, const BuiltinDoc *doc) {
    (void)c;
    const NameVisitor *visitor = state;
    visitor->visit(visitor->state, doc->name);
    return true;
}

void interp_visit_names(Interp *interp, void (*visit)(void *, const char *), void *state) {
    for (size_t i = 0; i < interp->symbol_names.record->count; i++)
        if (value_ok(interp->symbols[i]->variable)) visit(state, interp->symbols[i]->name->bytes);
    builtins_visit(interp->c, visit_builtin_name, &(NameVisitor){visit, state});
    for (size_t i = 0; i < COUNT_OF(constants); i++) visit(state, constants[i].name);
    for (DType t = 0; t < DTYPE_COUNT; t++) visit(state, dtype_name(t));
}
