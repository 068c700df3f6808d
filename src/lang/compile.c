/* compile.c: compiles whole programs, with the files that they import. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lang/compiler.h"
#include "lang/frame.h"

static char *join_path(Ctx *c, Arena *arena, Chars folder, Chars name) {
    char *path = arena_alloc(c, arena, folder.length + name.length + 1);
    if (!path) return NULL;
    memcpy(path, folder.bytes, folder.length);
    memcpy(path + folder.length, name.bytes, name.length);
    return path;
}

static Chars folder_of(const char *path) {
    const char *slash = path[0] == '<' ? NULL : strrchr(path, '/');
    return (Chars){path, slash ? (size_t)(slash + 1 - path) : 0};
}

static Import **find_import(Unit *unit, const char *real_path) {
    Import **link = &unit->imports;
    while (*link && strcmp((*link)->real_path, real_path) != 0) link = &(*link)->next;
    return link;
}

static Import *import_new(Unit *unit, const char *real_path, Code *code) {
    Ctx *c = unit->interp->c;
    Import *import = code ? arena_alloc(c, &unit->arena, sizeof *import) : NULL;
    if (!import) return NULL;
    import->code = code;
    import->real_path =
        join_path(c, &unit->arena, (Chars){"", 0}, (Chars){real_path, strlen(real_path)});
    return import->real_path ? import : NULL;
}

/* Lists the program's own file, so that importing it back does not run it again. */
static void list_main_file(Unit *unit, const char *path) {
    char real_path[PATH_MAX];
    if (path[0] != '<' && realpath(path, real_path))
        unit->imports = import_new(unit, real_path, unit->program->code);
}

Code *request_import(Compiler *k, const Ast *node) {
    Unit *unit = k->unit;
    if (!unit->program) return fail(k->c, ERR_SYNTAX, "the library cannot import");
    if (memchr(node->text.bytes, '\0', node->text.length)) {
        refuse_at(k->c, node->span, ERR_VALUE, "a path cannot hold a NUL");
        return NULL;
    }
    const char *importer = source_at(&unit->interp->sources, node->span.source)->path;
    if (!unit->imports) list_main_file(unit, importer);
    Chars folder = node->text.bytes[0] == '/' ? (Chars){"", 0} : folder_of(importer);
    char *path = join_path(k->c, &unit->arena, folder, node->text), real_path[PATH_MAX];
    if (!path) return NULL;
    if (!realpath(path, real_path)) {
        refuse_at(k->c, node->span, ERR_IO, "cannot import '%s': %s", path, strerror(errno));
        return NULL;
    }
    Import **link = find_import(unit, real_path);
    if (!*link) {
        *link = import_new(unit, real_path, code_new(unit->interp, false));
        if (!*link) return NULL;
        (*link)->path = path;
        (*link)->site = node->span;
    }
    return (*link)->code;
}

/* Gives the tree. The last statement is a program's result, and is discarded in an import. */
static const Ast *compile_file(Unit *unit, Code *code, uint32_t source, bool *incomplete) {
    Ctx *c = unit->interp->c;
    const Text *text = &source_at(&unit->interp->sources, source)->text;
    const Ast *tree =
        ast_parse(c, &unit->arena, source, (Chars){text->bytes, text->length}, incomplete);
    if (!tree) return NULL;
    Compiler k = {c, unit, .code = code};
    bool is_main = code == unit->program->code;
    compile_statement(&k, tree, is_main);
    if (!is_main) emit_constant(&k, NONE, tree->span);
    emit(&k, DO_RETURN, 0, -1, tree->span);
    return tree;
}

static void compile_import(Unit *unit, const Import *import) {
    Ctx *c = unit->interp->c;
    Span here = c->here;
    c->here = import->site;
    uint32_t source = sources_read(c, &unit->interp->sources, import->path);
    if (source) compile_file(unit, import->code, source, NULL);
    c->here = here;
}

static void unit_free(Unit *unit) {
    value_release(unit->spare.constant);
    arena_free(&unit->arena);
}

bool compile_program(Interp *interp, ParsedProgram *program, uint32_t source, bool *incomplete) {
    Unit unit = {interp, program, .arena = {0}};
    program->code = code_new(interp, false);
    const Ast *tree = program->code ? compile_file(&unit, program->code, source, incomplete) : NULL;
    for (const Ast *s = tree ? tree->a : NULL; s; s = s->next) program->last_statement = s->span;
    for (Import *import = unit.imports; import && !failed(interp->c); import = import->next)
        if (import->code != program->code) compile_import(&unit, import);
    unit_free(&unit);
    return !failed(interp->c);
}

Value evaluate_in_library(Interp *interp, const Ast *node) {
    Unit unit = {interp, .program = NULL};
    Compiler k = {interp->c, &unit, .code = code_new(interp, true)};
    if (!k.code) return FAILURE;
    compile_value(&k, node);
    emit(&k, DO_RETURN, 0, -1, node->span);
    unit_free(&unit);
    return failed(interp->c) ? FAILURE : machine_run(interp, frame_new(interp, k.code, NULL));
}
