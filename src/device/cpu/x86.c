/* x86.c: each value is four vectors wide, or two with AVX-512, so that chains of dependent
 * operations overlap. That leaves room for four or eight values in the first sixteen registers.
 * The rest are read from memory; when a register is wanted, the value whose next use lies furthest
 * ahead gives way. */
#include "device/cpu/x86.h"

#include <string.h>
#include <sys/mman.h>

#include "device/cpu/processor.h"

enum { REGISTERS = 16, SPAN = 128, NONE = -1 }; /* a value takes SPAN bytes */
enum { RAX, RCX, RDX, RBX, RBP = 5, RSI, RDI, R8, R9, R10, R11, R13 = 13, R14, R15, LITERALS };
enum { FRAME = RDI, CONSTANTS = RSI, FETCHES = RDX, LEFT = RCX, SPARE = RAX };
enum { ADD_TO_MEMORY = 0x01, ADD = 0x03, TEST = 0x85, MOVE_TO_MEMORY = 0x89, MOVE = 0x8b };

/* The cursors of the first strips. Those from FIRST_SAVED on belong to the caller. */
enum { NEAR_STRIPS = 9, FIRST_SAVED = 4 };
static const int pointers[NEAR_STRIPS] = {R8, R9, R10, R11, RBX, RBP, R13, R14, R15};

#define IN_FRAME(member) ((Site){FRAME, (int)offsetof(X86Frame, member), 0})
#define OF_STRIP(i, member) moved(IN_FRAME(strips[0].member), (i) * (int)sizeof(Strip))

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
    int offset;          /* of the lanes being computed, in their group */
    int now;             /* the value being computed */
    int held[REGISTERS]; /* the value in each slot */
    Site homes[X86_VALUES];
    int last_uses[X86_VALUES];
    int spilt[X86_SCRATCH_BYTES / SPAN]; /* the value in each span of the scratch */
    bool downwards; /* the result replaces an operand that fills only the first register */
    bool overflowed;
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

static int lane_bytes(const Assembler *a) { return a->line->wide ? 8 : 4; }

static bool is_high(Site rm) { return (rm.base == NONE ? rm.offset : rm.base) & 8; }

/* A 64-bit integer instruction. */
static void integer(Assembler *a, int opcode, int reg, Site rm) {
    put(a, 0x48 | (reg & 8) >> 1 | is_high(rm));
    put(a, opcode);
    put_operand(a, reg, rm, 0);
}

static Site in_slot(const Assembler *a, int slot) { return (Site){NONE, slot * a->abreast, 1}; }
static Site fixed(int number) { return (Site){NONE, number, 0}; }
static Site moved(Site p, int by) { return (Site){p.base, p.offset + by, p.spacing}; }
static int number_of(Site p, int i) { return p.offset + i * p.spacing; }

/* One instruction for each vector that differs. `last` is an immediate byte, if its offset is not
 * NONE. They go upwards where they can, as the processor's prefetcher expects. */
static void vector(Assembler *a, Opcode code, Site reg, Site source, Site rm, Site last) {
    for (int count = reg.spacing || source.spacing ? a->abreast : 1, n = 0; n < count; n++) {
        int i = a->downwards ? count - 1 - n : n;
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
    for (int i = from; value != NONE && i <= a->last_uses[value]; i++)
        for (int j = 0; j < a->line->values[i].arity; j++)
            if (a->line->values[i].args[j] == value) return i;
    return X86_VALUES;
}

/* Whether the present operation may write over a value's registers. */
static bool is_spent(const Assembler *a, int value) {
    return is_held(a, value) && !is_uniform(a, value) &&
           next_use(a, value, a->now + 1) == X86_VALUES;
}

static void spill(Assembler *a, int slot) {
    int span = 0, value = a->held[slot];
    while (span + 1 < X86_SCRATCH_BYTES / SPAN && next_use(a, a->spilt[span], a->now) < X86_VALUES)
        span++;
    a->overflowed |= next_use(a, a->spilt[span], a->now) < X86_VALUES;
    a->spilt[span] = value;
    a->homes[value] = moved(IN_FRAME(scratch), span * SPAN);
    a->homes[value].spacing = a->line->vector_bytes;
    store(a, a->homes[value], in_slot(a, slot));
}

/* Gives `value` the slot that is needed least from operation `from` on. */
static Site claim_slot(Assembler *a, int value, int from) {
    int best = 0;
    for (int slot = 1; slot < a->slots; slot++)
        if (next_use(a, a->held[slot], from) > next_use(a, a->held[best], from)) best = slot;
    int evicted = a->held[best];
    if (next_use(a, evicted, from) < X86_VALUES && a->homes[evicted].base == NONE) spill(a, best);
    a->downwards = next_use(a, evicted, a->now) == a->now && is_uniform(a, evicted);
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

static Opcode opcode_of(const Assembler *a, X86Op op) {
    static const uint8_t on_floats[X86_CHOOSE] = {
        [X86_ADD] = 0x58,     [X86_MULTIPLY] = 0x59, [X86_AND] = 0x54,     [X86_OR] = 0x56,
        [X86_XOR] = 0x57,     [X86_SUBTRACT] = 0x5c, [X86_DIVIDE] = 0x5e,  [X86_MIN] = 0x5d,
        [X86_MAX] = 0x5f,     [X86_AND_NOT] = 0x55,  [X86_COMPARE] = 0xc2, [X86_SQRT] = 0x51,
        [X86_TO_FLOAT] = 0x5b};
    uint8_t wide = a->line->wide, w = wide && is_avx512(a); /* Valgrind stops at a needless one */
    switch (op) {
    case X86_ADD_BITS: return (Opcode){1, 1, wide ? 0xd4 : 0xfe, .w = w};
    case X86_SUBTRACT_BITS: return (Opcode){1, 1, 0xfa + wide, .w = w};
    case X86_MULTIPLY_BITS: return (Opcode){2, 1, 0x40, .w = 0};
    case X86_EQUAL_BITS: return (Opcode){1 + wide, 1, wide ? 0x29 : 0x76, .w = w};
    case X86_GREATER_BITS: return (Opcode){1 + wide, 1, wide ? 0x37 : 0x66, .w = w};
    case X86_LEFT_BY: return (Opcode){2, 1, 0x47, .w = wide};
    case X86_RIGHT_BY: return (Opcode){2, 1, 0x45, .w = wide};
    case X86_SIGNED_RIGHT_BY: return (Opcode){2, 1, 0x46, .w = 0};
    case X86_SHIFT_LEFT:
    case X86_SHIFT_RIGHT: return (Opcode){1, 1, 0x72 + wide, .w = w};
    case X86_ROUND: return (Opcode){3, 1, 0x08 + wide, .w = w};
    case X86_CHOOSE: return (Opcode){3, 1, 0x4a + wide, .w = 0};
    default: return (Opcode){1, wide, on_floats[op], .w = w};
    }
}

static bool is_test(X86Op op) { return op >= X86_EQUAL_BITS && op <= X86_COMPARE; }

static Site immediate(const X86Value *v) {
    return fixed(v->op == X86_COMPARE || v->op == X86_ROUND ? v->detail : NONE);
}

/* Between operations a mask is a vector, as with AVX2, so that it can be spilt or combined. */
static void emit_through_masks(Assembler *a, const X86Value *v) {
    enum { BLEND = 0x65, FROM_MASK = 0x38, TO_MASK = 0x39 };
    uint8_t wide = a->line->wide;
    Site first = in_registers(a, v->args[0]), none = fixed(NONE);
    if (is_test(v->op)) {
        vector(a, opcode_of(a, v->op), MASKS, first, anywhere(a, v->args[1]), immediate(v));
        vector(a, (Opcode){2, 2, FROM_MASK, .w = wide}, result(a), fixed(0), MASKS, none);
        return;
    }
    vector(a, (Opcode){2, 2, TO_MASK, .w = wide}, MASKS, fixed(0), first, none);
    Site if_false = in_registers(a, v->args[2]), if_true = place_of(a, v->args[1]);
    vector(a, (Opcode){2, 1, BLEND, wide, .masked = true}, result(a), if_false, if_true, none);
}

static void emit_operation(Assembler *a, const X86Value *v) {
    int x = v->args[0], y = v->args[1], z = v->args[2];
    Opcode code = opcode_of(a, v->op);
    if (v->op == X86_MADD) {
        emit_madd(a, x, y, z);
    } else if (is_avx512(a) && (is_test(v->op) || v->op == X86_CHOOSE)) {
        emit_through_masks(a, v);
    } else if (v->op == X86_CHOOSE) {
        Site mask = in_registers(a, x), if_false = in_registers(a, z), if_true = place_of(a, y);
        vector(a, code, result(a), if_false, if_true, (Site){NONE, mask.offset << 4, 16});
    } else if (v->op == X86_SHIFT_LEFT || v->op == X86_SHIFT_RIGHT) {
        Site from = in_registers(a, x); /* the direction stands where a register would */
        vector(a, code, fixed(v->op == X86_SHIFT_LEFT ? 6 : 2), result(a), from, fixed(v->detail));
    } else if (v->arity == 1) {
        Site from = place_of(a, x);
        vector(a, code, result(a), fixed(0), from, immediate(v));
    } else {
        if (v->op <= X86_EQUAL_BITS && !is_held(a, x) && is_held(a, y)) swap(&x, &y);
        Site source = in_registers(a, x), rm = anywhere(a, y);
        vector(a, code, result(a), source, rm, immediate(v));
    }
}

static Site cursor_of(int strip) {
    return strip < NEAR_STRIPS ? fixed(pointers[strip])
                               : moved(IN_FRAME(cursors), strip * (int)sizeof(char *));
}

/* The present lanes in a strip. Those of a far one stay there only until the next is wanted. */
static Site in_strip(Assembler *a, int strip) {
    int size = a->line->sizes[strip];
    if (strip >= NEAR_STRIPS) integer(a, MOVE, SPARE, cursor_of(strip));
    return (Site){strip < NEAR_STRIPS ? pointers[strip] : SPARE, a->offset * size,
                  size ? a->line->vector_bytes / lane_bytes(a) * size : a->line->vector_bytes};
}

/* The moves between a narrow size and a lane have opcodes that differ by this. */
static uint8_t size_code(const Assembler *a, int size) {
    return (uint8_t)((size == 4 ? 4 : 2 * size - 1) + a->line->wide);
}

static void emit_load(Assembler *a, const X86Value *v) {
    Site from = in_strip(a, v->detail);
    if (v->op == X86_LOAD && v->detail < NEAR_STRIPS) {
        a->homes[a->now] = from;
        return;
    }
    uint8_t size = size_code(a, a->line->sizes[v->detail]);
    Opcode code = v->op == X86_LOAD_UNSIGNED ? (Opcode){2, 1, 0x30 + size, .w = 0}
                  : v->op == X86_LOAD_SIGNED ? (Opcode){2, 1, 0x20 + size, .w = 0}
                  : v->op == X86_LOAD_HALF   ? (Opcode){2, 1, 0x13, .w = 0}
                  : v->op == X86_LOAD_SINGLE ? (Opcode){1, 0, 0x5a, .w = 0}
                                             : (Opcode){1, 0, 0x10, .w = 0};
    vector(a, code, result(a), fixed(0), from, fixed(NONE));
}

/* AVX2 has no narrowing store. Each round packs pairs of vectors, and mends the order. */
static void pack_and_store(Assembler *a, Site to, Site from, int size) {
    enum { PACK_WORDS = 0x2b, PACK_BYTES = 0x67, PERMUTE = 0x00, IN_ORDER = 0xd8, EXTRACT = 0x39 };
    Site packed = result(a), none = fixed(NONE);
    int vectors = a->abreast;
    for (int now = lane_bytes(a); now > size; now /= 2, vectors /= 2, from = packed) {
        Opcode pack = {now > 2 ? 2 : 1, 1, now > 2 ? PACK_WORDS : PACK_BYTES, .w = 0};
        for (int i = 0; i < vectors; i += 2) {
            Site into = fixed(number_of(packed, i / 2));
            vector(a, pack, into, fixed(number_of(from, i)), fixed(number_of(from, i + 1)), none);
            vector(a, (Opcode){3, 1, PERMUTE, .w = 1}, into, fixed(0), into, fixed(IN_ORDER));
        }
    }
    for (int i = 0; i < vectors; i++)
        store(a, moved(to, i * a->line->vector_bytes), fixed(number_of(packed, i)));
    if (!vectors)
        vector(a, (Opcode){3, 1, EXTRACT, .w = 0}, fixed(packed.offset), fixed(0), to, fixed(0));
}

/* A span of f32 is two turns. It is the line's last value, so the other slots are free: the sums
 * take the neighbouring one, and a term one in the other half of the registers. */
static void accumulate(Assembler *a, Site turn, Site from) {
    enum { ADD_DOUBLES = 0x58, WIDEN = 0x5a };
    Opcode upper_half = {3, 1, is_avx512(a) ? 0x1b : 0x19, .w = 0};
    Site sums = in_slot(a, from.offset / a->abreast ^ 1), none = fixed(NONE);
    Site term = fixed(from.offset ^ REGISTERS / 2);
    load(a, sums, turn);
    for (int half = 0; half < 2 * a->abreast; half++) {
        Site whole = fixed(number_of(from, half / 2)),
             sum = fixed(number_of(sums, half % a->abreast));
        if (half % 2) vector(a, upper_half, whole, fixed(0), term, fixed(1));
        vector(a, (Opcode){1, 0, WIDEN, .w = 0}, term, fixed(0), half % 2 ? term : whole, none);
        vector(a, (Opcode){1, 1, ADD_DOUBLES, .w = is_avx512(a)}, sum, sum, term, none);
    }
    store(a, turn, sums);
}

static void emit_store(Assembler *a, const X86Value *v) {
    Site from = in_registers(a, v->args[0]), to = in_strip(a, v->detail), none = fixed(NONE);
    int size = a->line->sizes[v->detail];
    if (is_uniform(a, v->args[0])) { /* it fills only one register */
        Site one = from;
        load(a, from = result(a), one);
    }
    if (v->op == X86_STORE_HALF) {
        vector(a, (Opcode){3, 1, 0x1d, .w = 0}, from, fixed(0), to, fixed(0));
    } else if (v->op == X86_STORE_PAST_CACHES) {
        vector(a, (Opcode){1, 0, 0x2b, .w = 0}, from, fixed(0), to, none);
    } else if (v->op == X86_ACCUMULATE) {
        accumulate(a, to, from);
    } else if (!size || size == lane_bytes(a)) {
        store(a, to, from);
    } else if (is_avx512(a)) {
        vector(a, (Opcode){2, 2, 0x30 + size_code(a, size), .w = 0}, from, fixed(0), to, none);
    } else {
        pack_and_store(a, to, from, size);
    }
}

/* The line, for the SPAN bytes of lanes from a->offset on. */
static void emit_line(Assembler *a) {
    int literals = 0;
    memset(a->held, NONE, sizeof a->held);
    memset(a->spilt, NONE, sizeof a->spilt);
    for (a->now = 0; a->now < a->line->count; a->now++) {
        const X86Value *v = &a->line->values[a->now];
        a->downwards = false;
        a->homes[a->now] = v->op == X86_CONSTANT ? (Site){CONSTANTS, v->detail, 0}
                           : v->op == X86_LITERAL
                               ? (Site){LITERALS, a->line->vector_bytes * literals++, 0}
                               : fixed(NONE);
        if (!is_uniform(a, a->now))
            (!v->arity ? emit_load : v->op <= X86_ACCUMULATE ? emit_store : emit_operation)(a, v);
    }
}

static void emit_literals(Assembler *a) {
    size_t size = (size_t)lane_bytes(a), bytes = (size_t)a->line->vector_bytes;
    for (int i = 0; i < a->line->count; i++)
        for (size_t at = 0; a->line->values[i].op == X86_LITERAL && at < bytes; at += size)
            a->at = (uint8_t *)memcpy(a->at, &a->line->values[i].bits, size) + size;
}

static void count_down(Assembler *a, Site counter, const uint8_t *again) {
    integer(a, 0xff, 1, counter); /* dec, jnz */
    put(a, 0x0f), put(a, 0x85);
    put_32(a, again - (a->at + 4));
}

static void emit_fetches(Assembler *a, int first) {
    enum { JUMP_IF_ZERO = 0x84, PREFETCH = 0x18, TO_SECOND_LEVEL = 2 };
    Site at = {FETCHES, first * (int)sizeof(Fetch), 0};
    int tested = first ? SPARE : FETCHES;
    if (first) integer(a, MOVE, SPARE, at);
    integer(a, TEST, tested, fixed(tested));
    put(a, 0x0f), put(a, JUMP_IF_ZERO), put_32(a, 0);
    uint8_t *skipped = a->at;
    if (!first) integer(a, MOVE, SPARE, at);
    for (int line = 0; line < GROUP * lane_bytes(a); line += CACHE_LINE) {
        put(a, 0x0f), put(a, PREFETCH);
        put_operand(a, TO_SECOND_LEVEL, (Site){SPARE, line, 0}, 0);
    }
    integer(a, ADD, SPARE, moved(at, offsetof(Fetch, step)));
    integer(a, MOVE_TO_MEMORY, SPARE, at);
    if (first + 1 < X86_FETCHES) emit_fetches(a, first + 1);
    int32_t distance = (int32_t)(a->at - skipped);
    memcpy(skipped - sizeof distance, &distance, sizeof distance);
}

static void start_row(Assembler *a, int strip) {
    integer(a, MOVE, SPARE, OF_STRIP(strip, data));
    integer(a, MOVE_TO_MEMORY, SPARE, cursor_of(strip));
    integer(a, ADD, SPARE, OF_STRIP(strip, pitch));
    integer(a, MOVE_TO_MEMORY, SPARE, OF_STRIP(strip, data));
}

/* Steps take the registers that the cursors leave, since each load holds up those that miss. */
static Site step_of(const Assembler *a, int strip) {
    int spare = a->line->strips + strip;
    return spare < NEAR_STRIPS ? fixed(pointers[spare]) : OF_STRIP(strip, step);
}

static void next_group(Assembler *a, int strip) {
    if (strip < NEAR_STRIPS) {
        integer(a, ADD, pointers[strip], step_of(a, strip));
    } else {
        integer(a, MOVE, SPARE, OF_STRIP(strip, step));
        integer(a, ADD_TO_MEMORY, SPARE, cursor_of(strip));
    }
}

static void push_or_pop(Assembler *a, int opcode, int reg) {
    put(a, 0x40 | reg >> 3);
    put(a, opcode | (reg & 7));
}

static NativeLoop *emit_function(Assembler *a) {
    enum { PUSH = 0x50, POP = 0x58 };
    NativeLoop *entry = (NativeLoop *)(void *)a->at;
    int strips = a->line->strips, near = (int)min_i64(2 * (int64_t)strips, NEAR_STRIPS);
    put_32(a, (int32_t)0xfa1e0ff3); /* endbr64 */
    for (int i = FIRST_SAVED; i < near; i++) push_or_pop(a, PUSH, pointers[i]);
    for (int i = strips; i < near; i++) integer(a, MOVE, pointers[i], OF_STRIP(i - strips, step));
    const uint8_t *each_row = a->at;
    for (int i = 0; i < strips; i++) start_row(a, i);
    integer(a, MOVE, LEFT, IN_FRAME(groups));
    const uint8_t *each_group = a->at;
    emit_fetches(a, 0);
    for (a->offset = 0; a->offset < GROUP; a->offset += SPAN / lane_bytes(a)) emit_line(a);
    for (int i = 0; i < strips; i++) next_group(a, i);
    count_down(a, fixed(LEFT), each_group);
    count_down(a, IN_FRAME(rows), each_row);
    for (int i = near - 1; i >= FIRST_SAVED; i--) push_or_pop(a, POP, pointers[i]);
    put_32(a, (int32_t)0xc377f8c5); /* vzeroupper, ret */
    return entry;
}

/* The pages are never writable and executable at once. */
bool x86_assemble(const X86Line *line, Native *native) {
    /* An operation takes at most three spills, two loads and itself, in each half of a group.
     * Each of those is four instructions of up to ten bytes; AVX-512 needs less. */
    enum { MOST_BYTES = 4 * 10, PER_VALUE = 2 * 6 * MOST_BYTES, AROUND = 2048 };
    size_t size = AROUND + (size_t)line->count * PER_VALUE;
    uint8_t *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return false;
    Assembler a = {.line = line, .start = pages, .at = pages};
    a.abreast = SPAN / line->vector_bytes;
    a.slots = REGISTERS / a.abreast;
    for (int i = 0; i < line->count; i++)
        for (int j = 0; j < line->values[i].arity; j++) a.last_uses[line->values[i].args[j]] = i;
    emit_literals(&a);
    *native = (Native){.run = emit_function(&a), .pages = pages, .size = size};
    if (!a.overflowed && mprotect(pages, size, PROT_READ | PROT_EXEC) == 0) return true;
    x86_discard(native);
    native->run = NULL;
    return false;
}

void x86_discard(const Native *native) {
    if (native->run) munmap(native->pages, native->size);
}
