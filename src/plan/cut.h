/* cut.h: cuts from the pending graph the small graph that makes some boxes of its tensors.
 * Asking for boxes and surveying builds nothing, so many cuts can be tried. Each node is cut once
 * for all its users where their boxes are near, so a part shares work, and fuses, as the whole
 * would. Start from (Cut){.piece}; nothing may be computed between a survey and its assembly. */
#pragma once

#include "plan/part.h"

/* What computing the boxes would take, in bytes. */
typedef struct {
    double memory;  /* for what is read from files and pipes, and what is stored on the way */
    double traffic; /* the same, with scattered reads counted as a disk would suffer them */
    double pages;   /* that may become resident, of mapped files */
    /* Unless NULL, the rest means nothing: this node has to be computed first, since it cannot be
     * cut so, or every part would repeat its work. */
    Tensor *needed;
    /* The reduction or product that takes in the most; one that can be kept is preferred. */
    Tensor *glutton;
    double intake;
    int sources;      /* files and pipes */
    bool has_product; /* which is slow in thin slices */
    bool skims;       /* it spares storing a primitive or a copy that is too large to keep */
} Demand;

/* A feed below the tensors, and the elements of it that the boxes need. */
typedef struct {
    Tensor *node;
    int64_t start, end;
    Tensor *window; /* those elements, which the caller supplies for the assembly */
} Tap;

typedef struct {
    Tensor *t;
    Box box;
    bool repeated; /* see part_visit_inputs */
    bool stored;   /* it will be needed as an array */
} Request;

typedef enum {
    CUT_FOR_PASS,
    /* For the processes of a cluster, whose feeds can be read in any order. A feed then has a tap
     * for each stretch, and is needed only if a box spreads over most of it. */
    CUT_FOR_PEERS,
    /* For one of those, after the leader's survey: only what cannot be cut at all is needed. */
    CUT_AS_TOLD,
} CutMode;

typedef struct {
    size_t piece; /* the size that parts aim at */
    CutMode mode;
    double share; /* of the work, for the peer whose boxes these are */
    Demand demand;
    Tap *taps;
    size_t tap_count;

    /* The rest is cut.c's own. */
    Ctx *c;
    uint64_t walk;
    struct Listed *nodes; /* inputs before their users */
    struct Want *wants;
    int64_t *bounds; /* of the wanted boxes, which would be large at the highest rank */
    size_t node_count, want_count, bound_count, node_room, want_room, bound_room, tap_room;
} Cut;

/* Sets `demand` and `taps`. */
bool cut_survey(Ctx *c, Cut *cut, const Request *requests, int count);

/* Gives a tensor for each request of the last survey. Given `pack`, scattered elements of mapped
 * files are copied out at once. */
bool cut_assemble(Cut *cut, const Request *requests, int count, bool pack, Tensor **parts);

void cut_free(Cut *cut);

/* Whether the budget has room for `t` to be stored in memory. */
bool can_keep(const Tensor *t);

/* `taps` is NULL while there are none, and C lets nothing be added to that. */
static inline const Tap *taps_end(const Cut *cut) {
    return cut->taps ? cut->taps + cut->tap_count : NULL;
}
