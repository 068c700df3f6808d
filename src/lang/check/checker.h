/* checker.h: what the parts of the check share.
 * A value here stands for all that the program could hold at that point, so an error is reported
 * only if none of those would do. Arrays are ordinary tensors with unknown elements, in which an
 * open size, one that depends on data, is OPEN_SIZE. All else that is in doubt is a V_UNKNOWN. */
#pragma once

#include "lang/check/check.h"
#include "lang/machine.h"
#include "lang/weak.h"
#include "plan/guess.h"

enum {
    OPEN_SIZE = 14221, /* an unlikely size, of which an array can have four */
    OPEN_COUNT = -1,
};

struct Check {
    Interp *interp;
    Ctx *c;
    Check *outer;
    Guesses *outer_guesses, no_guesses;
    bool is_call;        /* of `infer`, in a program that goes on afterwards */
    bool has_open_sizes; /* until then, OPEN_SIZE is a size like any other */

    uint64_t work;  /* in instructions, or what takes about as long */
    uint64_t epoch; /* changes when a top-level variable may have */
    struct Walk *walk;
    struct Notes *notes;
    int depth, summaries;

    /* Of the pending error. */
    bool deliberate; /* the program asked for it, with `error` or `assert` */
    bool final;      /* it has been found worth reporting */

    bool may_exit, gave_up;
    Value saved;        /* a record: by path, what `load` would give after each `save` */
    bool saved_blindly; /* to a path that is not known */
};

/* check.c */

/* Counts work. False, with an error, after an interrupt or when there has been too much. */
bool spend(Check *k, uint64_t work);

/* Whether the pending error ends the check, on whatever path it arose. */
bool error_is_fatal(const Check *k);
void error_forgive(Check *k);

/* Ends a path that gives no result, and is no fault. Always FAILURE. */
Value dead_end(Check *k);

/* Takes `v`, and refuses it if it holds a new array of a dtype that the device lacks. */
Value fit_for_device(Check *k, Value v);

/* unknown.c */

/* These take `detail`, as value.h describes it. */
Value unknown_new(Ctx *c, ValueKind like, Value detail);
Value unknown_tuple(Ctx *c, Value item, int64_t count);
static inline Value unknown(Ctx *c, ValueKind like) { return unknown_new(c, like, NONE); }
static inline Value anything(Ctx *c) { return unknown(c, ANYTHING); }

/* Anything, if open sizes make the shape too large. */
Value unknown_array(Ctx *c, DType dtype, const Shape *shape);

static inline bool is_unknown(Value v, ValueKind like) {
    return v.kind == V_UNKNOWN && v.unknown->like == like;
}

/* The kind that `v` would have in a run. V_WIDE counts as V_INT. */
static inline ValueKind likeness(Value v) {
    return v.kind == V_UNKNOWN ? v.unknown->like : v.kind == V_WIDE ? V_INT : v.kind;
}

static inline bool is_number(Value v) { return likeness(v) >= V_BOOL && likeness(v) <= V_COMPLEX; }
static inline Kind number_kind(Value v) { return weak_kind((Value){.kind = likeness(v)}); }

/* Whether one of the cases is a scalar whose type `v` would take on, as `total = 0` does. */
bool is_absorbed(Value v, const Tuple *cases);

/* Whether they are one object, or one number. */
static inline bool identical(Value a, Value b) {
    return a.kind == b.kind && (a.kind == V_DTYPE  ? a.dtype == b.dtype
                                : a.kind < V_DTYPE ? true
                                                   : a.integer == b.integer);
}

int64_t open_size(Check *k); /* OPEN_SIZE, for a new array */

/* Whether `v` may be a record, or a tuple of them, without that showing: it could not be mapped. */
bool hides_record(Value v);

/* Whether a V_UNKNOWN is among the leaves of `v`: one that passes the test, if there is a test.
 * True after an error too. */
bool holds_unknown(Check *k, Value v, bool (*test)(Value unknown));

/* Takes `v`, and gives it with its number, string or range unknown; of a record, each field. */
Value blur(Ctx *c, Value v);

/* A copy of a tuple or record, with `change` made to each member that is there, or `v` itself if
 * that changes none. */
typedef Value MemberChange(void *state, Value member);
Value change_members(Ctx *c, Value v, MemberChange *change, void *state);

/* join.c */

/* What stands for both. That is `a` itself if it stands for `b` already. Either may be FAILURE,
 * which stands for nothing. */
Value join(Check *k, Value a, Value b);

/* Takes `v`, and joins it to *slot. */
bool join_into(Check *k, Value *slot, Value v);

/* Whether their join needs no alternatives. */
bool alike(Value a, Value b);

/* sequences.c */

/* Whether `v` is an array with an open number of rows. */
bool has_open_length(const Check *k, Value v);

/* Whether the items of `v` cannot be gone through, as their number is open or very large. */
bool is_boundless(const Check *k, Value v);

/* Any sequence as an unknown tuple. `action` is for the error if it is none. */
Value as_unknown_tuple(Check *k, Value v, const char *action);

/* a + b, for tuples of which one at least is unknown. */
Value chain_tuples(Check *k, Value a, Value b);

/* probe.c */

typedef Value Attempt(Check *k, const void *state, const Value *operands);

typedef struct {
    Attempt *attempt;
    const void *state;
    size_t count;       /* of operands */
    ValueKind fallback; /* what the result is like, if it takes elements to find it */
    bool types_only;    /* a number in the result does not depend on those in the operands */
    bool uniform;       /* open sizes are taken to be equal */
} Probe;

/* What an ordinary operation can give, for operands that are not all known. */
Value probe(Check *k, const Probe *p, const Value *operands);

/* The same for an attempt that copes with unknown values itself, but for alternatives among the
 * operands: it gets each in turn. */
Value by_cases(Check *k, const Probe *p, const Value *operands);

/* parts.c: v[key], and what `v` becomes after v[keys[0]][keys[1]]... = part. */
Value read_part(Check *k, Value v, Value key);
Value with_part(Check *k, Value v, Value part, const Value *keys, size_t count);

/* operations.c: any instruction but a jump or a return. May enter a frame. */
bool check_step(Check *k, Frame *frame, const Instruction *in);

/* How `if` would take `v`, or `and` and `or` if `in_logic`: a bool, perhaps an unknown one. They
 * get none for what they apply to elementwise. */
Value check_truth(Check *k, Value v, bool in_logic);

/* flow.c: whether the code at hand may be skipped, depending on data. */
bool is_conditional(const Check *k);

/* calls.c */
void notes_free(Check *k);

/* natives.c: an Attempt that makes the Call in its state, with `args` in place of its own. */
Value run_builtin(Check *k, const void *call, const Value *args);

/* transforms.c */
Value check_transform(Check *k, const Call *call); /* one that calls its function at once */

/* files.c */
Value check_load(Check *k, const Call *call);
Value check_save(Check *k, const Call *call);
Value check_glob(Check *k, const Call *call);
bool check_saving(Check *k, const char *path, const char *format, Value v);

/* describe.c */
bool describe_type(Check *k, Text *out, Value v);
bool describe_open_sizes(char *message); /* puts `?` for OPEN_SIZE; false if there was none */
