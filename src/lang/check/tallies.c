/* tallies.c: the lengths that a summary would forget.
 * Where the code shows that every turn of a loop adds exactly one item to a sequence, its final
 * length follows from the number of turns. That is a comprehension with no filter, or `a =
 * append(a, v)` outside any branch. */
#include "lang/call.h"
#include "lang/check/flow.h"

static bool is_jump(const Instruction *in) {
    return in->opcode >= DO_JUMP && in->opcode <= DO_NEXT;
}

static bool runs_once_a_turn(const Code *code, const Circuit *loop, uint32_t at) {
    for (uint32_t i = loop->head + 1; i < loop->last; i++) {
        const Instruction *in = &code->instructions[i];
        if (is_jump(in) && (in->n > loop->last || (i < at ? in->n > at || in->n == loop->head
                                                          : in->n <= at && in->n != loop->head)))
            return false;
    }
    return true;
}

static bool same_variable(const Instruction *a, const Instruction *b) {
    return a->n == b->n && (a->n != NO_SLOT || a->symbol == b->symbol);
}

static bool finds_append(const Instruction *in) {
    return (in->opcode == DO_LOAD_CALLEE || in->opcode == DO_METHOD) && in->n == NO_SLOT &&
           string_is(in->symbol->name, "append") && !is_callable(in->symbol->variable);
}

/* The code of a call starts with the function and the first argument, in either order. */
static bool stores_append(const Code *code, const Circuit *loop, const Instruction *store) {
    const Instruction *call = store - 1, *first = NULL;
    if (store->opcode != DO_STORE || call->opcode != DO_CALL || call->n != 2) return false;
    for (uint32_t i = loop->last; i > loop->head; i--) {
        const Instruction *in = &code->instructions[i];
        bool writes = in->opcode == DO_STORE || in->opcode == DO_STORE_PATH;
        if (in->opcode == DO_IMPORT || (writes && in != store && same_variable(in, store)))
            return false;
        if (in < call && in->span.start == call->span.start) first = in;
    }
    if (!first) return false;
    const Instruction *load = first + finds_append(first),
                      *name = load == first ? first + 1 : first;
    for (const Instruction *in = first + 2; in < call; in++) /* the argument is more than a name */
        if (in->opcode != DO_LET_GO && in->span.start <= load->span.start) return false;
    return finds_append(name) && load->opcode == DO_LOAD && same_variable(load, store);
}

static Value *sequence_of(Frame *frame, const Instruction *in) {
    return in->opcode == DO_PUSH ? frame->top - in->n - 1 : variable_of(frame, in);
}

static int64_t length_of(const Check *k, Value v) {
    if (v.kind == V_TUPLE) return (int64_t)v.tuple->count;
    if (is_unknown(v, V_TUPLE)) return v.unknown->count;
    bool is_known = v.kind == V_ARRAY && v.array->rank && !has_open_length(k, v);
    return is_known ? *v.array->dims : OPEN_COUNT;
}

void tallies_begin(const Check *k, Frame *frame, Circuit *loop, int64_t turns) {
    const Code *code = frame->code;
    for (uint32_t at = loop->head + 2; at < loop->last && loop->tally_count < MAX_TALLIES; at++) {
        const Instruction *in = &code->instructions[at];
        bool adds = in->opcode == DO_PUSH ? at + 1 == loop->last : stores_append(code, loop, in);
        if (!adds || !runs_once_a_turn(code, loop, at)) continue;
        int64_t length = length_of(k, *sequence_of(frame, in));
        if (length != OPEN_COUNT && length <= INT64_MAX - turns)
            loop->tallies[loop->tally_count++] = (Tally){in, length + turns};
    }
}

static Value with_length(Ctx *c, Value v, int64_t length) {
    if (is_unknown(v, V_TUPLE)) return unknown_tuple(c, value_retain(v.unknown->detail), length);
    if (v.kind != V_ARRAY || !v.array->rank) return value_retain(v);
    Shape shape = tensor_shape(v.array);
    shape.dims[0] = length;
    return unknown_array(c, v.array->dtype, &shape);
}

bool tallies_end(Check *k, Frame *frame, const Circuit *loop) {
    for (int i = 0; i < loop->tally_count; i++) {
        Value *v = sequence_of(frame, loop->tallies[i].adder);
        if (!value_replace(v, with_length(k->c, *v, loop->tallies[i].length))) return false;
    }
    return true;
}
