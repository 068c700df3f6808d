/* emit.c: the life of code, and the adding of instructions to it. */
#include "base/memory.h"
#include "lang/compiler.h"

Code *code_new(Interp *interp, bool in_library) {
    Code *code = arena_alloc(interp->c, &interp->arena, sizeof *code);
    if (!code) return NULL;
    *code = (Code){.older = interp->newest_code, .in_library = in_library, .rest = NO_SLOT};
    return interp->newest_code = code;
}

void code_free(Code *code) {
    for (size_t i = 0; i < code->count; i++) value_release(code->instructions[i].constant);
    for (Frame *frame = code->spare_frames, *next; frame; frame = next) {
        next = frame->caller;
        mem_free(frame);
    }
    mem_free(code->instructions);
    mem_free(code->locals);
}

Instruction *emit(Compiler *k, Opcode opcode, size_t n, long effect, Span span) {
    Code *code = k->code;
    if (failed(k->c) || !mem_reserve(k->c, &code->instructions, &code->capacity, code->count + 1,
                                     sizeof(Instruction)))
        return &k->unit->spare;
    k->depth += effect;
    if (k->depth > (long)code->stack_size) code->stack_size = (size_t)k->depth;
    Instruction *in = &code->instructions[code->count++];
    *in = (Instruction){.opcode = (uint8_t)opcode, .n = (uint32_t)n, .span = span};
    return in;
}

void emit_constant(Compiler *k, Value v, Span span) {
    value_replace(&emit(k, DO_CONSTANT, 0, 1, span)->constant, v);
}

Instruction *emit_jump(Compiler *k, Opcode opcode, Jumps *jumps, long effect, Span span) {
    Instruction *in = emit(k, opcode, *jumps, effect, span);
    *jumps = (Jumps)k->code->count;
    return in;
}

void land(Compiler *k, Jumps jumps) {
    while (jumps && !failed(k->c)) {
        Instruction *in = &k->code->instructions[jumps - 1];
        jumps = in->n;
        in->n = (uint32_t)k->code->count;
    }
}
