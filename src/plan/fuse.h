/* fuse.h: turns as much of the pending graph as will go into one kernel.
 * Views become index arithmetic at the leaves: the walk down carries a layout that says which
 * element of each node an index of the kernel needs. A node that cannot or should not be fused
 * is reported, to be computed first. */
#pragma once

#include "base/profile.h"
#include "device/device.h"
#include "tensor/tensor.h"

enum { MAX_ACCESSES = 96, MAX_VISITS = 2 * MAX_STEPS, MAX_JOINED = 6 };

/* A load of a concatenation that is not stored: see seams.h. */
typedef struct {
    Tensor *concat;
    int slot;
} Joined;

typedef struct {
    Program program;
    Launch launch;
    /* By operand: the node that a load reads, or that a store computes. The buffer of a store is
     * left for the caller to set. */
    Tensor *sources[MAX_OPERANDS], *outputs[MAX_OPERANDS];
    int root_operand;
    Joined joined[MAX_JOINED];
    int joined_count;
    Buffer *constant_sources[MAX_CONSTANTS]; /* of those from traced or awaited arrays */
    Share shares[MAX_VISITS];

    /* The rest is the planner's own. */
    Array operands[MAX_OPERANDS];
    Scalar constants[MAX_CONSTANTS];
    uint64_t id;
    const Device *device;
    Tensor *root, *needed;
    Tensor *largest, *deepest; /* of the nodes fused so far, and of those begun */
    int largest_visits, folds, depth;
    bool by_row; /* the root has one element for each row */
    int64_t size;
    double wasted; /* cost of what earlier kernels spent on the nodes fused so far */
    Layout accesses[MAX_ACCESSES];
    int access_count;
    Tensor *inlined[MAX_VISITS];
    int inlined_count, visits;
} Plan;

/* Plans a kernel that stores `root`, which is not empty: densely, or in `region` of a larger
 * buffer. With a `carry`, the root is a reduction of one stretch of its rows. Gives NULL, or else a
 * node to compute before trying again. */
Tensor *plan_kernel(Plan *plan, const Device *device, Tensor *root, const Layout *region,
                    Carry *carry);

/* The nearest pending reduction of which `t` is an elementwise function, or NULL. */
Tensor *plan_fold_under(Tensor *t);

/* For a plan without a region: the buffer of an input that dies with the root and that the root
 * can be stored over, or NULL. */
Buffer *plan_reusable_buffer(const Plan *plan);

/* Sets `shares` to what each node has of the plan's cost, and gives their number. */
int plan_share_cost(Plan *plan);

/* Notes that the plan has run, so that a node which keeps being recomputed comes to be stored. */
void plan_charge(const Plan *plan);
