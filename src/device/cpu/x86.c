/* x86.c: each value is four vectors wide, or two with AVX-512, so that chains of dependent
 * operations overlap. That leaves room for four or eight values in the first sixteen registers.
 * The rest are read from memory; when a register is wanted, the value whose next use lies furthest
 * ahead gives way. */
#include "device/cpu/x86.h"

#include <string.h>
#include <sys/mman.h>

enum { REGISTERS = 16, SPAN = 128, NONE = -1 }; /* a value takes SPAN bytes */
enum { RAX, RCX, RDX, RBX, RBP = 5, RSI, RDI, R8, R9, R10, R11, R13 = 13, R14, R15, LITERALS };
enum { STRIPS = RDI, CONSTANTS = RSI, SCRATCH = RDX, ROWS = RCX, GROUPS = R8, LEFT = R9 };

/* For the output and each input. Those from FIRST_SAVED on belong to the caller. */
static const int pointers[1 + X86_INPUTS] = {RAX, R10, R11, RBX, RBP, R13, R14, R15};
enum { FIRST_SAVED = 3 };

/* Vector i of a value: register offset + i if there is no base, else memory. */
typedef struct {
    int base, offset, spacing;
} Site;

/* AVX-512 compares into these registers of its own, and chooses by them. */
static const Site MASKS = {NONE, 1, 1};

typedef struct {
    uint8_t map, prefix, opcode, w;
    bool masked; /* by the MASKS */
} Opcode;

typedef struct {
    const X86Line *line;
    uint8_t *start, *at;
    int abreast, slots;
    int now;             /* the value being computed */
    int held[REGISTERS]; /* the value in each slot */
    Site homes[X86_VALUES];
    int spilt; /* bytes of scratch */
    bool bypasses;
} Assembler;

static void put(Assembler *a, int byte) { *a->at++ = (uint8_t)byte; }

static void put_32(Assembler *a, ptrdiff_t value) {
    for (int shift = 0; shift < 32; shift += 8) put(a, (int)(value >> shift));
}

static void put_operand(Assembler *a, int reg, Site rm, int bytes_after) {
    if (rm.base == NONE) {
        put(a, 0xc0 | (reg & 7) << 3 | (rm.offset & 7));
    } else if (rm.base == LITERALS) { /* relative to the end of the instruction */
        put(a, (reg & 7) << 3 | 5);
        put_32(a, a->start + rm.offset - (a->at + 4 + bytes_after));
    } else {
        put(a, 0x80 | (reg & 7) << 3 | (rm.base & 7));
        put_32(a, rm.offset);
    }
}

static bool is_avx512(const Assembler *a) { return a->line->vector_bytes == 64; }

static bool is_high(Site rm) { return (rm.base == NONE ? rm.offset : rm.base) & 8; }

/* A 64-bit integer instruction. */
static void integer(Assembler *a, int opcode, int reg, Site rm) {
    put(a, 0x48 | (reg & 8) >> 1 | is_high(rm));
    put(a, opcode);
    put_operand(a, reg, rm, 0);
}

static Site in_slot(const Assembler *a, int slot) { return (Site){NONE, slot * a->abreast, 1}; }
static Site fixed(int number) { return (Site){NONE, number, 0}; }
static int number_of(Site p, int i) { return p.offset + i * p.spacing; }

/* One instruction for each vector that differs. `last` is an immediate byte, if its offset is not
 * NONE. They go downwards, as the result may replace an operand that fills only the first register.
 */
static void vector(Assembler *a, Opcode code, Site reg, Site source, Site rm, Site last) {
    for (int i = reg.spacing || source.spacing ? a->abreast - 1 : 0; i >= 0; i--) {
        Site operand = {rm.base, number_of(rm, i), 0};
        bool evex = is_avx512(a);
        put(a, evex ? 0x62 : 0xc4);
        put(a,
            !(number_of(reg, i) & 8) << 7 | 0x40 | !is_high(operand) << 5 | evex << 4 | code.map);
        put(a, code.w << 7 | (~number_of(source, i) & 15) << 3 | 4 | code.prefix);
        if (evex) put(a, 0x48 | (code.masked ? number_of(MASKS, i) : 0));
        put(a, code.opcode);
        put_operand(a, number_of(reg, i), operand, last.offset != NONE);
        if (last.offset != NONE) put(a, number_of(last, i));
    }
}

static void load(Assembler *a, Site to, Site from) {
    vector(a, (Opcode){1, 0, 0x10, .w = 0}, to, fixed(0), from, fixed(NONE));
}

static void store(Assembler *a, Site to, Site from) {
    vector(a, (Opcode){1, 0, 0x11, .w = 0}, from, fixed(0), to, fixed(NONE));
}

static int slot_of(const Assembler *a, int value) {
    for (int slot = 0; slot < a->slots; slot++)
        if (a->held[slot] == value) return slot;
    return NONE;
}

static bool is_held(const Assembler *a, int value) { return slot_of(a, value) != NONE; }

static bool is_uniform(const Assembler *a, int value) {
    return a->line->values[value].op == X86_CONSTANT || a->line->values[value].op == X86_LITERAL;
}

static Site place_of(const Assembler *a, int value) {
    if (!is_held(a, value)) return a->homes[value];
    return (Site){NONE, slot_of(a, value) * a->abreast, !is_uniform(a, value)};
}

/* The first operation from `from` on that reads a value; X86_VALUES if none does. */
static int next_use(const Assembler *a, int value, int from) {
    for (int i = from; value != NONE && i < a->line->count; i++)
        for (int j = 0; j < a->line->values[i].arity; j++)
            if (a->line->values[i].args[j] == value) return i;
    return X86_VALUES;
}

/* Whether the present operation may write over a value's registers. */
static bool is_spent(const Assembler *a, int value) {
    return is_held(a, value) && !is_uniform(a, value) &&
           next_use(a, value, a->now + 1) == X86_VALUES;
}

/* Gives `value` the slot that is needed least from operation `from` on. */
static Site claim_slot(Assembler *a, int value, int from) {
    int best = 0;
    for (int slot = 1; slot < a->slots; slot++)
        if (next_use(a, a->held[slot], from) > next_use(a, a->held[best], from)) best = slot;
    int evicted = a->held[best];
    if (next_use(a, evicted, from) < X86_VALUES && a->homes[evicted].base == NONE) {
        a->homes[evicted] = (Site){SCRATCH, a->spilt, a->line->vector_bytes};
        a->spilt += SPAN;
        store(a, a->homes[evicted], in_slot(a, best));
    }
    a->held[best] = value;
    return in_slot(a, best);
}

/* The operands of the present operation are needed soonest, so none of them gives way. */
static Site in_registers(Assembler *a, int value) {
    if (is_held(a, value)) return place_of(a, value);
    claim_slot(a, value, a->now);
    load(a, place_of(a, value), a->homes[value]);
    return place_of(a, value);
}

/* An operand that may stay in memory. An idle slot saves loading it again and again. */
static Site anywhere(Assembler *a, int value) {
    bool idle = false;
    for (int slot = 0; slot < a->slots; slot++)
        idle |= next_use(a, a->held[slot], a->now) == X86_VALUES;
    bool reread = is_uniform(a, value) || next_use(a, value, a->now + 1) < X86_VALUES;
    return idle && reread ? in_registers(a, value) : place_of(a, value);
}

static Site result(Assembler *a) { return claim_slot(a, a->now, a->now + 1); }

static void swap(int *x, int *y) {
    int was = *x;
    *x = *y;
    *y = was;
}

/* x * y + z writes over one of its operands, and only one of the others may be in memory. */
static void emit_madd(Assembler *a, int x, int y, int z) {
    enum { TIMES_MEMORY = 0x98, PLUS_MEMORY = 0xa8, ACCUMULATE = 0xb8 };
    Opcode code = {2, 1, PLUS_MEMORY, .w = a->line->wide};
    if (is_spent(a, y) || (!is_spent(a, x) && !is_held(a, y))) swap(&x, &y);
    if (is_spent(a, z)) {
        code.opcode = ACCUMULATE;
        swap(&x, &z);
        if (!is_held(a, y)) swap(&y, &z);
    } else if (!is_held(a, y) && is_held(a, z)) {
        code.opcode = TIMES_MEMORY;
        swap(&y, &z);
    }
    Site source = in_registers(a, y), rm = anywhere(a, z), to = place_of(a, x);
    if (is_spent(a, x)) {
        a->held[slot_of(a, x)] = a->now;
    } else {
        Site from = to;
        to = claim_slot(a, a->now, a->now);
        load(a, to, from);
    }
    vector(a, code, to, source, rm, fixed(NONE));
}

static Opcode opcode_of(X86Op op, uint8_t wide) {
    static const uint8_t on_floats[X86_CHOOSE] = {
        [X86_ADD] = 0x58, [X86_MULTIPLY] = 0x59, [X86_AND] = 0x54,     [X86_OR] = 0x56,
        [X86_XOR] = 0x57, [X86_SUBTRACT] = 0x5c, [X86_DIVIDE] = 0x5e,  [X86_MIN] = 0x5d,
        [X86_MAX] = 0x5f, [X86_AND_NOT] = 0x55,  [X86_COMPARE] = 0xc2, [X86_SQRT] = 0x51};
    switch (op) {
    case X86_ADD_BITS: return (Opcode){1, 1, wide ? 0xd4 : 0xfe, .w = wide};
    case X86_SUBTRACT_BITS: return (Opcode){1, 1, 0xfa + wide, .w = wide};
    case X86_SHIFT_LEFT:
    case X86_SHIFT_RIGHT: return (Opcode){1, 1, 0x72 + wide, .w = wide};
    case X86_CHOOSE: return (Opcode){3, 1, 0x4a + wide, .w = 0};
    default: return (Opcode){1, wide, on_floats[op], .w = wide};
    }
}

/* Between operations a mask is a vector, as with AVX2, so that it can be spilt or combined. */
static void emit_through_masks(Assembler *a, const X86Value *v) {
    enum { BLEND = 0x65, FROM_MASK = 0x38, TO_MASK = 0x39 };
    uint8_t wide = a->line->wide;
    Site first = in_registers(a, v->args[0]), none = fixed(NONE);
    if (v->op == X86_COMPARE) {
        vector(a, opcode_of(v->op, wide), MASKS, first, anywhere(a, v->args[1]), fixed(v->detail));
        vector(a, (Opcode){2, 2, FROM_MASK, .w = wide}, result(a), fixed(0), MASKS, none);
        return;
    }
    vector(a, (Opcode){2, 2, TO_MASK, .w = wide}, MASKS, fixed(0), first, none);
    Site if_false = in_registers(a, v->args[2]), if_true = place_of(a, v->args[1]);
    vector(a, (Opcode){2, 1, BLEND, wide, .masked = true}, result(a), if_false, if_true, none);
}

static void emit_operation(Assembler *a, const X86Value *v) {
    int x = v->args[0], y = v->args[1], z = v->args[2];
    Opcode code = opcode_of(v->op, a->line->wide);
    if (v->op == X86_MADD) {
        emit_madd(a, x, y, z);
    } else if (is_avx512(a) && (v->op == X86_COMPARE || v->op == X86_CHOOSE)) {
        emit_through_masks(a, v);
    } else if (v->op == X86_CHOOSE) {
        Site mask = in_registers(a, x), if_false = in_registers(a, z), if_true = place_of(a, y);
        vector(a, code, result(a), if_false, if_true, (Site){NONE, mask.offset << 4, 16});
    } else if (v->op == X86_SQRT) {
        Site from = place_of(a, x);
        vector(a, code, result(a), fixed(0), from, fixed(NONE));
    } else if (v->arity == 1) { /* a shift, whose direction stands where a register would */
        Site from = in_registers(a, x);
        vector(a, code, fixed(v->op == X86_SHIFT_LEFT ? 6 : 2), result(a), from, fixed(v->detail));
    } else {
        if (v->op <= X86_ADD_BITS && !is_held(a, x) && is_held(a, y)) swap(&x, &y);
        Site source = in_registers(a, x), rm = anywhere(a, y);
        vector(a, code, result(a), source, rm, fixed(v->op == X86_COMPARE ? v->detail : NONE));
    }
}

/* The line, for the SPAN bytes that lie `offset` into a group. */
static void emit_line(Assembler *a, int offset) {
    int literals = 0, bytes = a->line->vector_bytes;
    a->spilt = 0;
    for (int slot = 0; slot < a->slots; slot++) a->held[slot] = NONE;
    for (a->now = 0; a->now < a->line->count; a->now++) {
        const X86Value *v = &a->line->values[a->now];
        Site *home = &a->homes[a->now];
        *home = v->op == X86_INPUT      ? (Site){pointers[1 + v->detail], offset, bytes}
                : v->op == X86_CONSTANT ? (Site){CONSTANTS, v->detail, 0}
                : v->op == X86_LITERAL  ? (Site){LITERALS, bytes * literals++, 0}
                                        : fixed(NONE);
        if (v->arity) emit_operation(a, v);
    }
    Site out = {pointers[0], offset, bytes}, last = place_of(a, a->line->count - 1);
    vector(a, (Opcode){1, 0, a->bypasses ? 0x2b : 0x11, .w = 0}, last, fixed(0), out, fixed(NONE));
}

static void emit_literals(Assembler *a) {
    size_t size = a->line->wide ? 8 : 4, bytes = (size_t)a->line->vector_bytes;
    for (int i = 0; i < a->line->count; i++)
        for (size_t at = 0; a->line->values[i].op == X86_LITERAL && at < bytes; at += size)
            a->at = (uint8_t *)memcpy(a->at, &a->line->values[i].bits, size) + size;
}

static void count_down(Assembler *a, int counter, const uint8_t *again) {
    integer(a, 0xff, 1, fixed(counter)); /* dec, jnz */
    put(a, 0x0f), put(a, 0x85);
    put_32(a, again - (a->at + 4));
}

static void push_or_pop(Assembler *a, int opcode, int reg) {
    put(a, 0x40 | reg >> 3);
    put(a, opcode | (reg & 7));
}

static NativeLoop *emit_function(Assembler *a, bool bypasses) {
    enum { ADD_TO_MEMORY = 0x01, ADD = 0x03, MOVE = 0x8b, PUSH = 0x50, POP = 0x58 };
#define FIELD(i, name) ((Site){STRIPS, (i) * (int)sizeof(Strip) + (int)offsetof(Strip, name), 0})
    NativeLoop *entry = (NativeLoop *)(void *)a->at;
    int strips = 1 + a->line->inputs;
    a->bypasses = bypasses;
    put_32(a, (int32_t)0xfa1e0ff3); /* endbr64 */
    for (int i = FIRST_SAVED; i < strips; i++) push_or_pop(a, PUSH, pointers[i]);
    const uint8_t *each_row = a->at;
    for (int i = 0; i < strips; i++) {
        integer(a, MOVE, pointers[i], FIELD(i, data));
        integer(a, MOVE, LEFT, FIELD(i, pitch));
        integer(a, ADD_TO_MEMORY, LEFT, FIELD(i, data));
    }
    integer(a, MOVE, LEFT, fixed(GROUPS));
    const uint8_t *each_group = a->at;
    for (int offset = 0; offset < GROUP * (a->line->wide ? 8 : 4); offset += SPAN)
        emit_line(a, offset);
    for (int i = 0; i < strips; i++) integer(a, ADD, pointers[i], FIELD(i, step));
    count_down(a, LEFT, each_group);
    count_down(a, ROWS, each_row);
    for (int i = X86_INPUTS; i >= FIRST_SAVED; i--)
        if (i < strips) push_or_pop(a, POP, pointers[i]);
    put_32(a, (int32_t)0xc377f8c5); /* vzeroupper, ret */
    return entry;
}

/* The pages are never writable and executable at once. */
bool x86_assemble(const X86Line *line, Native *native) {
    /* An operation takes at most three spills, two loads and itself, in each half of a group.
     * Each of those is four instructions of up to ten bytes; AVX-512 needs less. */
    enum { MOST_BYTES = 4 * 10, PER_VALUE = 2 * 6 * MOST_BYTES, FRAME = 1024 };
    size_t size = 2 * (FRAME + (size_t)line->count * PER_VALUE);
    uint8_t *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return false;
    Assembler a = {.line = line, .start = pages, .at = pages};
    a.abreast = SPAN / line->vector_bytes;
    a.slots = REGISTERS / a.abreast;
    emit_literals(&a);
    *native = (Native){.run = emit_function(&a, false), .pages = pages, .size = size};
    native->run_bypassing = emit_function(&a, true);
    if (a.spilt <= X86_SCRATCH_BYTES && mprotect(pages, size, PROT_READ | PROT_EXEC) == 0)
        return true;
    x86_discard(native);
    return false;
}

void x86_discard(const Native *native) { munmap(native->pages, native->size); }
