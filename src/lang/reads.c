/* reads.c: whether a program reads a top-level name before it assigns it.
 * The top level is walked in order. A function's reads count from the moment that the walk meets
 * its name, or, if it has none, its definition. */
#include <string.h>

#include "base/memory.h"
#include "lang/machine.h"

typedef enum { UNDECIDED, READ, ASSIGNED } Verdict;

typedef struct {
    Interp *interp;
    const Symbol *wanted;
    const Code **definitions; /* by symbol number: the named function that is yet to be walked */
    const Code **pending;
    size_t pending_count, pending_capacity;
} Walk;

static void reach(Walk *w, const Code *code) {
    if (code && mem_reserve(w->interp->c, &w->pending, &w->pending_capacity, w->pending_count + 1,
                            sizeof code))
        w->pending[w->pending_count++] = code;
}

/* Whether `in` loads a local that has had no value yet, and so looks further: `x = f32(x)`. */
static bool loads_unset_local(const Code *code, const Instruction *in) {
    if (in->opcode != DO_LOAD || in->n == NO_SLOT) return false;
    const Local *local = &code->locals[in->n];
    if (local->bound || local->inherited != NO_SLOT) return false;
    for (const Instruction *before = code->instructions; before < in; before++)
        if (before->opcode == DO_STORE && before->n == in->n) return false;
    return true;
}

static bool reads_top_level(const Instruction *in) {
    return in->n == NO_SLOT &&
           (in->opcode == DO_LOAD || in->opcode == DO_LOAD_OWN || in->opcode == DO_LOAD_CALLEE ||
            in->opcode == DO_METHOD || in->opcode == DO_STORE_PATH);
}

/* Whether the instruction reads the name itself. Notes the functions that it may lead to. */
static bool reads(Walk *w, const Code *code, const Instruction *in) {
    if (in->opcode == DO_CLOSURE) {
        if (!code->is_function && in[1].opcode == DO_STORE && in[1].n == NO_SLOT)
            w->definitions[in[1].symbol->number] = in->code;
        else
            reach(w, in->code);
    }
    if (!reads_top_level(in)) return in->symbol == w->wanted && loads_unset_local(code, in);
    reach(w, w->definitions[in->symbol->number]);
    w->definitions[in->symbol->number] = NULL;
    return in->symbol == w->wanted;
}

static bool pending_reads(Walk *w) {
    while (w->pending_count) {
        const Code *code = w->pending[--w->pending_count];
        for (size_t i = 0; i < code->count; i++)
            if (reads(w, code, &code->instructions[i])) return true;
    }
    return false;
}

static Verdict walk_file(Walk *w, Code *file, int depth) {
    if (file->last_run == w->interp->run || depth > MAX_NESTING) return UNDECIDED;
    file->last_run = w->interp->run;
    Verdict verdict = UNDECIDED;
    for (size_t i = 0; verdict == UNDECIDED && i < file->count; i++) {
        const Instruction *in = &file->instructions[i];
        if (in->opcode == DO_IMPORT)
            verdict = walk_file(w, in->code, depth + 1);
        else if (in->opcode == DO_STORE && in->n == NO_SLOT && in->symbol == w->wanted)
            verdict = ASSIGNED;
        else if (reads(w, file, in) || pending_reads(w))
            verdict = READ;
    }
    return verdict;
}

bool program_reads_first(const ParsedProgram *program, const char *name) {
    Interp *interp = program->interp;
    const Record *names = interp->symbol_names.record;
    ptrdiff_t found = record_find_text(names, name, strlen(name));
    if (found < 0) return false;
    Walk w = {interp, interp->symbols[found],
              .definitions = mem_zeroed(interp->c, names->count, sizeof(Code *))};
    interp->run++;
    bool read = w.definitions && walk_file(&w, program->code, 0) == READ;
    mem_free(w.definitions);
    mem_free(w.pending);
    return read;
}
