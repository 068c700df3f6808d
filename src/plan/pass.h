/* pass.h: the partitioner. A pass goes once over a shape, a box at a time, and for each box cuts
 * the matching parts out of its operands. The boxes are as large as the budget suits, and lie so
 * that files and pipes are read in order where that can be done. */
#pragma once

#include "plan/cut.h"

enum { MAX_PASS_OPERANDS = 16, UNCUT = -1 };

typedef struct {
    Tensor *t;
    int8_t axes[MAX_RANK]; /* the axis of the pass that each of its own follows, or UNCUT */
    Tensor *user;          /* unless NULL, a node that the pass computes or uses up */
} Operand;

typedef struct Pass Pass;
struct Pass {
    Shape shape;
    int count;
    Operand operands[MAX_PASS_OPERANDS];
    Axes ordered; /* boxes come in row-major order of these */
    Axes inner;   /* boxes run through these first */
    Axes whole;   /* are never cut */
    /* The memory that `take` needs for a box; may be NULL. */
    double (*overhead)(const Pass *pass, const Shape *box);
    /* Uses the parts, which are lazy, and which the budget allows to be computed at once. */
    bool (*take)(Ctx *c, Pass *pass, const Box *box, Tensor *const *parts);
    bool stores_parts; /* `take` needs them as arrays */
    bool is_light;     /* the operands would fit whole, so only the overhead matters */

    Shape step; /* the size of the boxes */
    Cut cut;
};

/* Adds an operand that follows the first axes of the pass. */
Operand *pass_add(Pass *pass, Tensor *t, Tensor *user);

typedef enum {
    PASS_FAILED,
    PASS_READY,
    PASS_AGAIN,      /* something had to be computed first, and the graph has changed */
    PASS_IMPOSSIBLE, /* the operand cannot be cut */
} PassOutcome;

/* Computes `t`, after which the caller starts again. */
PassOutcome compute_first(Ctx *c, Tensor *t);

/* Chooses `step`. Call pass_free afterwards in any case. */
PassOutcome pass_plan(Ctx *c, Pass *pass);

/* Keeps the last operand, added after the planning, only if it reads no other files and fits. */
bool pass_admit_last(Ctx *c, Pass *pass);

/* Gives PASS_READY when it is done. */
PassOutcome pass_run(Ctx *c, Pass *pass);

void pass_free(Pass *pass);

/* cut_survey and cut_assemble, for the operands' parts of one box. */
bool pass_survey(Ctx *c, Pass *pass, const Box *box);
bool pass_assemble(Pass *pass, const Box *box, bool pack, Tensor **parts);

/* An `overhead`: the bytes of the first operand's part. */
double pass_part_bytes(const Pass *pass, const Shape *box);

Axes pass_cut_axes(const Pass *pass, const Shape *box);

Box operand_box(const Operand *operand, const Box *box);

/* Whether work that takes so many bytes need not be cut. */
bool fits_at_once(double bytes);

/* Whether to compute `t` at once would take too much memory, or wait for a pipe. */
bool is_heavy(Ctx *c, Tensor *t, bool *heavy);
bool may_be_heavy(const Tensor *t); /* a quick test that it might */
