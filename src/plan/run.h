/* run.h: what the files of the planner share.
 * They recurse over the pending graph, whose depth tensor_settle bounds. */
#pragma once

#include "device/work.h"
#include "plan/async.h"
#include "plan/cache.h"
#include "plan/engine.h"
#include "plan/fuse.h"
#include "plan/queue.h"
#include "tensor/node.h"

typedef struct Engine {
    const Device *usual;  /* for arrays that have not been put on one */
    const Device *device; /* of the node that is being computed */
    Fallback fallback;
    FILE *explain;
    int kernels;       /* explained so far */
    size_t least_live; /* bytes in buffers, since summaries were last computed */
    bool within_part;  /* of a pass, which has made sure that it fits */
    Queue *queue;      /* NULL until there is work for the background */
    bool deferring;    /* commands go to the queue */
    struct Capture *capture;
    PlanCache cache;
    Plan plan; /* one at a time: what a plan needs is computed before it is tried again */
} Engine;

/* The way to a device. It picks one for a command that has none. */
bool engine_run(Ctx *c, Command *command);

static inline const Device *device_of(const Engine *engine, const Tensor *t) {
    return t->site ? (const Device *)t->site : engine->usual;
}

/* Makes `t` a DATA node. */
bool materialise(Ctx *c, Tensor *t);

/* Computes `t`, and says where it lies. Valid until something else is computed. While the engine is
 * deferring, the elements may not be there yet. */
bool as_array(Ctx *c, Tensor *t, Array *array);

/* The same, for the host to read. */
bool as_host_array(Ctx *c, Tensor *t, Array *array);

/* The same as as_array for several, all of which are valid together. */
bool as_arrays(Ctx *c, Tensor *const *inputs, int count, Array *arrays);

/* Tells the pager that these have been read, where they lie. */
void note_read(Tensor *const *inputs, int count);

/* Whether `t` is stored in row-major order, aligned or not. */
bool lies_in_order(const Tensor *t);

/* Makes sure that `t` is stored in row-major order and aligned. */
bool make_dense(Ctx *c, Tensor *t);

/* Runs a reduction on one stretch of its rows. It becomes DATA, which is right after the last. */
bool carry_fold(Ctx *c, Tensor *t, Carry *carry);

/* Writes the elements of `t` to `region` of `out`. */
bool write_region(Ctx *c, Tensor *t, Buffer *out, const Layout *region);

/* Computes a node that is no part of any fused kernel. */
Buffer *run_primitive(Ctx *c, Tensor *t);

/* The bytes of tensor_pack(t). */
Buffer *pack_elements(Ctx *c, Tensor *t);

/* Checks the indices of a SCATTER node without running it. */
bool check_scatter(Ctx *c, Tensor *t);
