/* stage.h: a piece of work that all peers do together.
 * The leader broadcasts an order and the graph below some nodes, the roots. A stage runs over the
 * shape of a pass, and each peer has a range of one axis of that: it cuts out its parts of the
 * operands, computes them with the ordinary engine, and merges the outcome with the others'. */
#pragma once

#include "plan/cluster/link.h"
#include "plan/pass.h"

typedef enum {
    /* These leave a shard with each peer. */
    STAGE_KEEP,
    STAGE_FILTER,
    STAGE_SCAN,
    /* These give the leader a result. */
    STAGE_FOLD, /* the one kind that may have several roots */
    STAGE_SCATTER,
    STAGE_MULTIPLY,
    STAGE_CONVOLVE, /* the gradient of the weights, over the images */
    STAGE_SELECT,
    STAGE_TOPK,
    /* Each peer writes its part to a file. */
    STAGE_WRITE,
} StageKind;

static inline bool leaves_shards(StageKind kind) { return kind <= STAGE_SCAN; }

typedef struct {
    StageKind kind;
    int root_count;
    int axis;        /* that is shared out; the shape has one even if the root is a scalar */
    size_t room;     /* the bytes that a merge may work in, which all must agree on */
    uint64_t array;  /* the number of a split result */
    uint64_t offset; /* in the file */
    bool is_explained;
} Order;

typedef struct {
    Order order;
    const char *path;
    int64_t *bounds; /* where each peer's range starts, and then the end */
    Tensor *roots[MAX_PASS_OPERANDS];
    Pass pass;

    /* On each peer, once the stage is running. The parts are NULL if its range is empty. */
    Box box;
    Tensor *parts[MAX_PASS_OPERANDS];
    Buffer *results[MAX_PASS_OPERANDS]; /* its shard, or the leader's results */
    size_t shard_size;
} Stage;

/* Sets the pass from the kind and the roots. End with pass_free. */
void stage_make_pass(Stage *stage);

Box stage_box(const Stage *stage, int peer);

/* The nearest peer with a range that is not empty, going up or down by `step`; or NOBODY. */
int stage_neighbour(const Stage *stage, int step);

/* For the leader: has the stage done, after which its roots are DATA or split, unless it writes. */
bool stage_lead(Ctx *c, const Stage *plan);

/* For the others, when they are called to a stage. */
bool stage_follow(Ctx *c, size_t size);

/* The file that this peer is helping to write, if any. Safe in a signal handler. */
const char *stage_unfinished_file(void);

/* The rest is for the files that do each kind. */

/* Adds the operands of a scatter, which may be parts of those of `t`, but for its array. */
void pass_over_scatter(Pass *pass, const Tensor *t, Tensor *const *operands);

/* The last peer with a range that is not empty. */
int stage_last_peer(const Stage *stage);

/* An array with the type of `like`, whose buffer another peer sends. */
Tensor *stage_receive_like(Ctx *c, const Tensor *like, int from);

bool stage_keep(Ctx *c, Stage *stage);
bool stage_filter(Ctx *c, Stage *stage);
bool stage_write(Ctx *c, Stage *stage);
bool stage_fold(Ctx *c, Stage *stage);
bool stage_scatter(Ctx *c, Stage *stage);
bool stage_scan(Ctx *c, Stage *stage);
bool stage_multiply(Ctx *c, Stage *stage);
bool stage_select(Ctx *c, Stage *stage);
bool stage_topk(Ctx *c, Stage *stage);
