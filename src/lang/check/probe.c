/* probe.c: finds what an operation does to unknown values by trying it on guesses.
 * Each unknown number, open size and element that the operation reads takes one guess. Arrays are
 * lazy, so a trial computes nothing. What differs between the trials that succeed is unknown, and
 * there is an error only if none does. So no operation needs a second rule for its shapes. */
#include <string.h>

#include "base/memory.h"
#include "lang/access.h"
#include "lang/check/checker.h"

enum {
    MAX_GUESSES = 8, /* that vary apart: any more follow the last */
    MAX_CANDIDATES = 16,
    FEW_COMBINATIONS = 1 << 8,
    MAX_COMBINATIONS = 1 << 12,
    LONGEST_TUPLE = 4,
    HUGE_SIZE = 1 << 30,
    TRIAL_WORK = 8,
    ELEMENTS_PER_WORK = 8, /* of a small constant, which may get computed */
};

typedef struct {
    Check *k;
    const Probe *p;
    const Value *operands;
    Value *made; /* the operands of a trial */

    /* The sizes and integers at hand are the guesses that might make shapes fit. */
    int64_t candidates[MAX_CANDIDATES];
    int candidate_count;
    bool zero_is_size;

    Guesses guesses; /* of the latest trial */
    bool marginal;   /* it took a size for 0 or an integer for -1, at which types may differ */
    int most_used;
    bool guessed_number, guessed_length, guessed_text;
    bool lost, blind; /* an operand may be anything; the operation needs elements */

    Value result;
    int64_t found[MAX_GUESSES]; /* the first guesses that did */
    Error error;                /* of the first trial */
} Search;

static void add_candidate(Search *s, int64_t n) {
    if (n < 0) n = n == INT64_MIN ? 0 : -n;
    for (int i = 0; i < s->candidate_count; i++)
        if (s->candidates[i] == n) return;
    if (n && s->candidate_count < MAX_CANDIDATES - 2) s->candidates[s->candidate_count++] = n;
}

static void add_position(Search *s, int64_t n) {
    add_candidate(s, n);
    if (n > 0 && n < INT64_MAX) add_candidate(s, n + 1);
}

/* Operands */

static Value concrete(void *state, Value v);

static Value concrete_array(Search *s, Value v) {
    Shape shape = tensor_shape(v.array);
    bool is_open = false;
    for (int i = 0; i < shape.rank; i++) {
        if (check_size_is_open(s->k, shape.dims[i])) {
            is_open = true;
            s->marginal |=
                !(shape.dims[i] = max_i64(guesses_next(&s->guesses), 0)) && !s->zero_is_size;
        } else {
            add_candidate(s, shape.dims[i]);
            s->zero_is_size |= !shape.dims[i];
        }
    }
    if (!is_open) return value_retain(v);
    return value_array(s->k->c, tensor_unknown(s->k->c, v.array->dtype, &shape));
}

static Value concrete_tuple(Search *s, Value item, int64_t guess) {
    Ctx *c = s->k->c;
    s->guessed_length = true;
    s->lost |= item.kind == V_RECORD || hides_record(item);
    s->marginal |= !guess;
    item = concrete(s, item);
    Value t = value_ok(item) ? tuple_new(c, (size_t)min_i64(guess, LONGEST_TUPLE)) : FAILURE;
    for (size_t i = 0; value_ok(t) && i < t.tuple->count; i++)
        if (!tuple_set(c, t.tuple, i, value_retain(item))) value_replace(&t, FAILURE);
    value_release(item);
    return t;
}

static Value concrete_unknown(Search *s, const Unknown *u) {
    Ctx *c = s->k->c;
    if (u->like == V_SLICE) {
        Value v = concrete(s, u->detail);
        if (value_ok(v)) value_replace(&v, slice_from_bounds(c, v.tuple->items));
        return v;
    }
    int64_t given = guesses_next(&s->guesses), guess = max_i64(given, 0);
    if (u->like == EITHER)
        return concrete(s, u->detail.tuple->items[(size_t)guess % u->detail.tuple->count]);
    s->guessed_number = true;
    switch (u->like) {
    case V_BOOL: return value_bool(guess & 1);
    case V_INT: s->marginal |= given < 0; return value_int(given);
    case V_FLOAT: return value_float((double)guess);
    case V_COMPLEX: return value_complex(c, (double)guess, 0);
    case V_RANGE: return value_range(c, 0, 1, guess);
    case V_TUPLE: return concrete_tuple(s, u->detail, guess);
    case V_STRING:
        s->guessed_text = true;
        return u->detail.kind == V_STRING ? value_retain(u->detail) : value_string(c, "?", 1);
    default: s->lost = true; return NONE;
    }
}

static Value concrete(void *state, Value v) {
    Search *s = state;
    switch (v.kind) {
    case V_UNKNOWN: return concrete_unknown(s, v.unknown);
    case V_ARRAY: return concrete_array(s, v);
    case V_TUPLE:
    case V_RECORD:
        if (!spend(s->k, 1 + member_count(v))) return FAILURE;
        return change_members(s->k->c, v, concrete, s);
    case V_INT: add_position(s, v.integer); break;
    case V_RANGE: add_candidate(s, v.range->count); break;
    case V_SLICE:
        add_position(s, v.slice->start);
        add_position(s, v.slice->stop);
        break;
    default: break;
    }
    return value_retain(v);
}

/* Trials */

static Value run_trial(Search *s, const int64_t *values, int count) {
    Ctx *c = s->k->c;
    s->guesses = (Guesses){values, count, 0};
    s->marginal = false;
    size_t ready = 0;
    while (ready < s->p->count && value_ok(s->made[ready] = concrete(s, s->operands[ready])))
        ready++;
    Value v = FAILURE;
    if (ready == s->p->count && !s->lost && spend(s->k, TRIAL_WORK)) {
        Guesses *outer = c->guesses;
        int used = s->guesses.used;
        c->guesses = &s->guesses;
        v = s->p->attempt(s->k, s->p->state, s->made);
        c->guesses = outer;
        s->guessed_number |= s->guesses.used > used;
        if (v.kind == V_ARRAY && !tensor_is_unknown(c, v.array))
            s->k->work += (uint64_t)v.array->size / ELEMENTS_PER_WORK;
    }
    while (ready) value_release(s->made[--ready]);
    if (s->guesses.used > s->most_used) s->most_used = s->guesses.used;
    s->blind |= c->error.kind == ERR_UNKNOWN;
    return v;
}

static bool is_over(const Search *s) { return s->lost || s->blind || error_is_fatal(s->k); }

/* Takes the outcome of the latest trial. */
static void record_outcome(Search *s, Value v) {
    if (!value_ok(v)) {
        if (!s->error.kind) s->error = s->k->c->error;
        if (!error_is_fatal(s->k)) error_forgive(s->k);
        return;
    }
    if (s->marginal && !(value_ok(s->result) && alike(s->result, v))) {
        value_release(v);
        return;
    }
    for (int i = 0; !value_ok(s->result) && i < MAX_GUESSES; i++)
        s->found[i] = s->guesses.values[min_i64(i, s->guesses.count - 1)];
    join_into(s->k, &s->result, v);
}

static void try_guesses(Search *s, const int64_t *values, int count) {
    if (!is_over(s)) record_outcome(s, run_trial(s, values, count));
}

/* Stops soon after the first success. False if it had to give up before that. */
static bool try_combinations(Search *s, int count) {
    int digits[MAX_GUESSES] = {0};
    for (int tried = 0; tried < MAX_COMBINATIONS; tried++) {
        int64_t values[MAX_GUESSES];
        for (int i = 0; i < count; i++) values[i] = s->candidates[digits[i]];
        try_guesses(s, values, count);
        int at = 0;
        while (at < count && ++digits[at] == s->candidate_count) digits[at++] = 0;
        if (at == count || is_over(s) || (value_ok(s->result) && tried > FEW_COMBINATIONS))
            return true;
    }
    return value_ok(s->result);
}

/* Starting from guesses that did, shows which parts of the result follow them. Sizes that must
 * agree with each other only change together. */
static void try_variations(Search *s, int count) {
    int64_t values[MAX_GUESSES];
    for (int i = 0; i < count; i++) {
        memcpy(values, s->found, sizeof values);
        for (int j = 0; j < s->candidate_count; j++) {
            values[i] = s->candidates[j];
            if (values[i] != s->found[i]) try_guesses(s, values, count);
        }
    }
    for (unsigned set = 3; s->found[0] != OPEN_SIZE && set < 1U << count; set++) {
        for (int i = 0; i < count; i++) values[i] = set >> i & 1 ? OPEN_SIZE : s->found[i];
        try_guesses(s, values, count);
    }
}

/* False if there may be guesses that it has missed. */
static bool search(Search *s) {
    s->candidates[s->candidate_count++] = 0;
    s->candidates[s->candidate_count++] = -1;
    bool is_free = value_ok(s->result);
    for (int i = 1; i < s->candidate_count; i++) try_guesses(s, &s->candidates[i], 1);
    if (!value_ok(s->result)) try_guesses(s, &(int64_t){HUGE_SIZE}, 1);
    int count = (int)min_i64(s->most_used, MAX_GUESSES);
    if (count == 1 || s->p->uniform) return true;
    if (!value_ok(s->result) && !try_combinations(s, count)) return false;
    if (value_ok(s->result)) try_variations(s, count);
    return is_free || s->most_used <= MAX_GUESSES;
}

static Value conclude(Search *s, bool complete) {
    Ctx *c = s->k->c;
    const Probe *p = s->p;
    if (failed(c)) return FAILURE;
    if (s->lost) return unknown(c, p->fallback == V_STRING ? V_STRING : ANYTHING);
    if (s->blind) return unknown(c, p->fallback);
    if (value_ok(s->result)) {
        if (!complete || (s->guessed_length && is_unknown(s->result, EITHER))) return anything(c);
        Value v = check_obscure(c, value_retain(s->result));
        return s->guessed_number && !p->types_only ? blur(c, v) : v;
    }
    bool is_sampled = !complete || s->guessed_length || s->guessed_text;
    if (!s->error.kind || (is_sampled && s->error.kind != ERR_TYPE)) return anything(c);
    c->error = s->error;
    describe_open_sizes(c->error.message);
    return FAILURE;
}

Value probe(Check *k, const Probe *p, const Value *operands) {
    enum { FEW = 8 };
    Value few[FEW];
    Search s = {k,
                p,
                operands,
                p->count <= FEW ? few : mem_zeroed(k->c, p->count, sizeof(Value)),
                .candidates = {OPEN_SIZE, 1, 2, 3},
                .candidate_count = 4};
    if (!s.made) return FAILURE;
    Value v = run_trial(&s, s.candidates, 1);
    if (s.guesses.used || s.blind) {
        record_outcome(&s, v);
        v = conclude(&s, search(&s));
        value_release(s.result);
    }
    if (s.made != few) mem_free(s.made);
    return v;
}

/* Alternatives */

static Value each_case(Check *k, const Probe *p, Value *operands, size_t from) {
    while (from < p->count && !is_unknown(operands[from], EITHER)) from++;
    if (from == p->count) return p->attempt(k, p->state, operands);
    Value either = operands[from], result = FAILURE;
    const Tuple *cases = either.unknown->detail.tuple;
    for (size_t i = 0; i < cases->count && !error_is_fatal(k); i++) {
        error_forgive(k);
        operands[from] = cases->items[i];
        join_into(k, &result, each_case(k, p, operands, from + 1));
    }
    operands[from] = either;
    if (error_is_fatal(k)) value_replace(&result, FAILURE);
    if (value_ok(result)) error_forgive(k);
    return result;
}

Value by_cases(Check *k, const Probe *p, const Value *operands) {
    size_t first = 0;
    while (first < p->count && !is_unknown(operands[first], EITHER)) first++;
    if (first == p->count) return p->attempt(k, p->state, operands);
    Value *copy = mem_zeroed(k->c, p->count, sizeof *copy);
    if (!copy) return FAILURE;
    Value result = each_case(k, p, memcpy(copy, operands, p->count * sizeof *copy), first);
    mem_free(copy);
    return result;
}
