/* loops.c: how many turns of a loop to run.
 * A loop is run in full if its length is known and that is cheap, so all that it counts is known.
 * Any other gets two true turns. Then its states are joined, turn by turn, until nothing grows. */
#include "base/memory.h"
#include "lang/check/flow.h"
#include "lang/sequence.h"

enum {
    BUDGET = 1 << 20, /* of work, which loops share */
    LEAST_ALLOWANCE = BUDGET / 16,
    TRUE_TURNS = 2,
    FEW_TURNS = 64,
};

uint64_t allowance(const Check *k) {
    return k->work < BUDGET - LEAST_ALLOWANCE ? BUDGET - k->work : LEAST_ALLOWANCE;
}

uint32_t loop_last(const Walk *w, const Instruction *in) {
    if (w->loop && w->loop->head == in->n) return w->loop->last;
    const Code *code = w->frame->code;
    const Instruction *last = code->instructions + code->count - 1;
    while (last->opcode != DO_LOOP || last->n != in->n) last--;
    return (uint32_t)(last - code->instructions);
}

static bool is_for(const Frame *frame, const Circuit *loop) {
    return frame->code->instructions[loop->head].opcode == DO_NEXT;
}

static int64_t turns_left(const Check *k, const Frame *frame, const Circuit *loop) {
    if (!is_for(frame, loop) || frame->top[-1].kind != V_INT) return OPEN_COUNT;
    Value v = frame->top[-2];
    int64_t length = v.kind == V_UNKNOWN ? v.unknown->count : OPEN_COUNT;
    if (v.kind != V_UNKNOWN) sequence_length(k->c, v, "loop over", &length);
    return length == OPEN_COUNT ? OPEN_COUNT : length - frame->top[-1].integer;
}

static bool must_summarise(const Check *k, const Frame *frame, const Circuit *loop) {
    int64_t left = turns_left(k, frame, loop);
    if (loop->turns < TRUE_TURNS || !left) return false;
    if (left > 0 && left <= FEW_TURNS) { /* members and axes differ, so each is worth a turn */
        ValueKind kind = frame->top[-2].kind;
        if (kind == V_TUPLE || kind == V_RECORD || frame->code->in_library) return false;
    }
    double spent = (double)(k->work - loop->began);
    double ahead = left > 0 ? spent / (double)(loop->turns - 1) * (double)left : 0;
    return loop->has_exit || spent + ahead > (double)loop->allowance;
}

static bool begin_summary(Check *k, Frame *frame, Circuit *loop) {
    int64_t left = turns_left(k, frame, loop);
    if (left != OPEN_COUNT) tallies_begin(k, frame, loop, left);
    return (loop->summary = path_capture(k, frame)) != NULL;
}

static bool begin_loop(Check *k, Walk *w, const Instruction *in) {
    Circuit *loop = mem_alloc(k->c, sizeof *loop);
    if (!loop) return false;
    *loop = (Circuit){w->loop, in->n, (uint32_t)(in - w->frame->code->instructions),
                      .began = k->work, .allowance = allowance(k)};
    w->loop = loop;
    return true;
}

bool loop_turn(Check *k, Walk *w, const Instruction *in, bool *again) {
    Frame *frame = w->frame;
    if ((!w->loop || w->loop->head != in->n) && !begin_loop(k, w, in)) return false;
    Circuit *loop = w->loop;
    frame->next = frame->code->instructions + loop->head;
    loop->turns++;
    *again = !loop->summary;
    if (!loop->summary) return !must_summarise(k, frame, loop) || begin_summary(k, frame, loop);
    if (!path_absorb(k, loop->summary, frame, ++loop->rounds > MAX_ROUNDS, again)) return false;
    if (!*again && loop->doubtful && !loop->strict) *again = loop->strict = true;
    path_restore(k, loop->summary, frame);
    return true;
}

static void end_loop(Walk *w) {
    Circuit *loop = w->loop;
    w->loop = loop->outer;
    path_free(loop->summary);
    mem_free(loop);
}

bool loops_leave(Check *k, Walk *w) {
    Frame *frame = w->frame;
    uint32_t at = (uint32_t)(frame->next - frame->code->instructions);
    for (; w->loop && at > w->loop->last; end_loop(w))
        if (at == w->loop->last + 1 && !tallies_end(k, frame, w->loop)) return false;
    return true;
}

void loops_free(Walk *w) {
    while (w->loop) end_loop(w);
}
