/* flow.h: every way through one call.
 * Where the way depends on data, the frame's state is copied and both go on. The path that is
 * earliest in the code always runs first, so paths meet, and become one, wherever they can. */
#pragma once

#include "lang/check/checker.h"

/* The state of a frame: its slots and stack and, in a file's code, the top-level variables. */
typedef struct Path {
    struct Path *next;
    uint32_t at;
    size_t in_frame, count;
    Value values[];
} Path;

Path *path_capture(Check *k, const Frame *frame);
void path_restore(Check *k, const Path *path, Frame *frame);
void path_free(Path *path);

/* Joins the frame's state to the path's, and sets *grew if that changes. With `give_up`, what
 * would change becomes anything. */
bool path_absorb(Check *k, Path *path, const Frame *frame, bool give_up, bool *grew);

/* After so many rounds of growth, a value is not going to settle. */
enum { MAX_ROUNDS = 8 };

/* The length that a sequence will have after a loop, and the instruction that adds to it. */
typedef struct {
    const Instruction *adder;
    int64_t length;
} Tally;
enum { MAX_TALLIES = 8 };

/* A loop that has gone round. */
typedef struct Circuit {
    struct Circuit *outer;
    uint32_t head, last; /* its first instruction, and its last jump back */
    int64_t turns;
    uint64_t began, allowance; /* in work */
    bool has_exit;             /* some paths have left it, while others go on */

    /* A loop that cannot be run in full is run on a state that stands for every later turn. */
    Path *summary;
    int rounds;
    bool doubtful, strict; /* an error was let pass, as the state might yet grow; no longer */
    int tally_count;
    Tally tallies[MAX_TALLIES];
} Circuit;

typedef struct Walk {
    struct Walk *caller;
    Frame *frame;
    Path *waiting; /* in the order of the code */
    Value result;  /* of the paths that have returned */
    Circuit *loop;
    bool *passed; /* by instruction, in any call of this code; NULL in the library */
    struct {
        Error error;
        const bool *passed; /* of its instruction; NULL if there is none */
    } held;                 /* see hold_error */
} Walk;

static inline bool has_other_paths(const Walk *w) { return w->waiting || value_ok(w->result); }

/* flow.c: runs every path from the frame's place. The frame stays entered. */
Value walk_frame(Check *k, Frame *frame, bool *passed);

/* loops.c */

/* How much work a loop or a recursion that starts now may do before it is summarised. */
uint64_t allowance(const Check *k);

/* The last of the jumps back that have the same target as `in`. */
uint32_t loop_last(const Walk *w, const Instruction *in);

/* At that jump. Sets *again unless another turn could show nothing new. */
bool loop_turn(Check *k, Walk *w, const Instruction *in, bool *again);

/* Ends the loops that the frame's place is outside of. */
bool loops_leave(Check *k, Walk *w);
void loops_free(Walk *w);

/* tallies.c: at the head of a loop that has so many turns to go, and at its exit. */
void tallies_begin(const Check *k, Frame *frame, Circuit *loop, int64_t turns);
bool tallies_end(Check *k, Frame *frame, const Circuit *loop);
