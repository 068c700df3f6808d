/* tensor.h: arrays as nodes of a lazy graph.
 * A constructor checks shapes and dtypes at once and computes nothing; plan/engine.h does that.
 * A tensor's value never changes, so sharing one is always safe.
 *
 * Arguments are borrowed and results are owned. On failure a constructor gives NULL with the
 * error in the context, and given a NULL tensor it gives NULL, so a chain needs one check.
 * Axis arguments are in range and not negative: callers check what users type. */
#pragma once

#include "base/ring.h"
#include "tensor/feed.h"
#include "tensor/layout.h"
#include "tensor/op.h"

typedef enum {
    NODE_DATA,     /* `buffer` holds the elements, in row-major order */
    NODE_CONSTANT, /* every element is `value` */
    NODE_IOTA,     /* every element is its own row-major index */
    NODE_VIEW,     /* `region` of inputs[0], which is no view */
    NODE_MAP,      /* `op` of inputs that have this shape, or are known and have rank 0 */
    NODE_CAST,     /* inputs[0], converted */
    NODE_BITCAST,  /* the bits of inputs[0]; if it packs or unpacks, one is u8 and both are flat */
    NODE_REDUCE,   /* `fold` of inputs[0] over `axes` */
    NODE_SCAN,     /* running `fold` of inputs[0] along `axis` */
    NODE_CONCAT,   /* the inputs, joined along `axis` */
    NODE_UPDATE,   /* inputs[0] with inputs[1] written over its `region` */
    NODE_GATHER,   /* inputs[0] indexed, from `axis` on, by the other inputs */
    NODE_SCATTER,  /* inputs[0] with inputs[1] copied or combined by `op` where that reads */
    NODE_COMPRESS, /* the parts of inputs[0] where the mask inputs[1] is true */
    NODE_MATMUL,   /* [..., m, k] times [..., k, n], with equal leading axes */
    NODE_ROUTINE,  /* `routine` of the inputs */
    NODE_FEED,     /* the elements, in row-major order, have yet to come from `feed` */
} NodeKind;

typedef struct Tensor Tensor;
typedef uint32_t Levels; /* a set of traces */

/* A device, as far as the graph knows it. */
typedef struct {
    const char *name;
} Site;

struct Tensor {
    long refs;
    DType dtype;
    int rank;
    int64_t size;
    int64_t *dims;
    const Site *site; /* see tensor_to */

    /* The rest belongs to the engine. Computing a node turns it into DATA and drops its inputs. */
    NodeKind kind;
    int input_count;
    Tensor **inputs;
    union {
        struct {
            Op op;
            Fold fold;
            Axes axes;
            int axis;
        };
        Buffer *buffer;
        Feed *feed;
        const struct Routine *routine; /* it lies in the node */
        Scalar value;
        struct {
            int64_t *strides, offset; /* the shape is the view's own, or that of inputs[1] */
        } region;
    };
    Span span;
    Levels traced;    /* see trace.h for these four */
    uint32_t severed; /* the latest trace whose derivative was lost on the way here, or 0 */
    struct Origin *origin;
    long mentions; /* by origins that need its type and its own origin, but not its value */
    bool wanted;   /* is about to be stored */
    /* Pending views and reductions of this node, linked through `next`; not references. */
    Tensor *views, *reductions, *next, **link;
    Ring summaries;   /* if it is one: see node_take_summary */
    uint64_t counted; /* by which call of node_recount */
    int depth;        /* of the pending graph below */
    int cost;         /* of computing one element inside a fused kernel */
    double pinned;    /* bytes that the pending graph keeps alive, some counted twice */
    size_t reach;     /* see node_reach */
    double spent;     /* on computing this node inside kernels that did not store it */
    struct {
        uint64_t plan;
        int access, step;
        long count; /* of that plan's arrivals here */
    } visit;        /* the planner's note of where it last met this node */
    struct {
        uint64_t walk;
        size_t at;
    } listed; /* and the partitioner's */
};

static inline Tensor *tensor_retain(Tensor *t) {
    if (t) t->refs++;
    return t;
}
void tensor_release(Tensor *t);

/* Releases *slot and stores `t` there: `tensor_replace(&x, tensor_cast(c, x, DT_F32))`. */
bool tensor_replace(Tensor **slot, Tensor *t); /* false if `t` is NULL */

Shape tensor_shape(const Tensor *t);

typedef struct {
    char text[160];
} TypeText;
TypeText type_text(DType dtype, const Shape *shape); /* "f32[2, 3]"; rank 0 is "f32" */
TypeText tensor_type(const Tensor *t);

/* Sources */

/* Takes its own reference to `buffer`, whose bools must be 0 or 1. */
Tensor *tensor_from_buffer(Ctx *c, DType dtype, const Shape *shape, Buffer *buffer);

/* Takes its own reference to `feed`, which no other tensor may have. */
Tensor *tensor_from_feed(Ctx *c, DType dtype, const Shape *shape, Feed *feed);

/* A feed that never arrives: it has a type, and must not be computed. */
Tensor *tensor_unknown(Ctx *c, DType dtype, const Shape *shape);

/* Uninitialised: fill it through *elements before any use. */
Tensor *tensor_new(Ctx *c, DType dtype, const Shape *shape, void **elements);

Tensor *tensor_full(Ctx *c, DType dtype, const Shape *shape, Scalar value);
Tensor *tensor_zeros_like(Ctx *c, const Tensor *t);
Tensor *tensor_scalar(Ctx *c, DType dtype, Scalar value);
Tensor *tensor_iota(Ctx *c, const Shape *shape); /* i64: 0, 1, 2, ... in row-major order */

/* `t` on a device, as is all that is made from it; arrays on two devices do not mix. One whose site
 * is NULL goes with whatever it meets, and by itself is on the engine's usual device. */
Tensor *tensor_to(Ctx *c, Tensor *t, const Site *site);

/* Views */

/* `layout` numbers the elements of `t` in row-major order, however they are stored, and stays
 * within them. To make any view, edit layout_dense of the shape. */
Tensor *tensor_view(Ctx *c, Tensor *t, const Layout *layout);

Tensor *tensor_reshape(Ctx *c, Tensor *t, const Shape *shape);
Tensor *tensor_broadcast(Ctx *c, Tensor *t, const Shape *shape);
Tensor *tensor_permute(Ctx *c, Tensor *t, const int *order); /* axis i is t's order[i] */
Tensor *tensor_move_axis(Ctx *c, Tensor *t, int from, int to);
Tensor *tensor_slice(Ctx *c, Tensor *t, int axis, int64_t start, int64_t count, int64_t step);

/* Elementwise */

/* Promotes and broadcasts ops[op].arity operands. All are strong: give a weak number the type
 * that dtype_promote_weak names first. Compares i64 with u64 exactly. */
Tensor *tensor_map(Ctx *c, Op op, Tensor *const *operands);
Tensor *tensor_unary(Ctx *c, Op op, Tensor *a);
Tensor *tensor_binary(Ctx *c, Op op, Tensor *a, Tensor *b);

Tensor *tensor_cast(Ctx *c, Tensor *t, DType dtype);

/* As NumPy's view: a change of element size rescales the last axis. */
Tensor *tensor_bitcast(Ctx *c, Tensor *t, DType dtype);

/* Between an array of a packed type and its bytes, as flat u8. The first element lies in the low
 * bits, and zeros fill the last byte. A DATA node takes a byte for each element, so an array is
 * kept packed as a view of unpacked bytes, which kernels read where they lie. */
Tensor *tensor_pack(Ctx *c, Tensor *t);
Tensor *tensor_unpack(Ctx *c, Tensor *bytes, DType dtype, const Shape *shape);

/* Reductions and scans give fold_type. Float sums are more accurate than pairwise ones, and a
 * narrow float is rounded once, at the end. An arg fold gives the row-major index within the folded
 * axes. */
Tensor *tensor_reduce(Ctx *c, Fold fold, Tensor *t, Axes axes, bool keepdims);
Tensor *tensor_scan(Ctx *c, Fold fold, Tensor *t, int axis); /* sum, prod, min or max */

/* Moving elements */

/* Promotes. Appending along axis 0 takes amortised time in the size of what is appended. */
Tensor *tensor_concat(Ctx *c, Tensor *const *parts, int count, int axis);

/* `t` with `value`, cast and broadcast, in place of tensor_view(t, region), which must not
 * overlap itself. Computed in place if nothing else needs `t` by then. */
Tensor *tensor_update(Ctx *c, Tensor *t, const Layout *region, Tensor *value);

/* NumPy's t[:, ..., i, j, ...] with `axis` colons and `count` integer arrays, which broadcast
 * together. Negative indices count from the end. The range is checked when it is computed. */
Tensor *tensor_gather(Ctx *c, Tensor *t, int axis, Tensor *const *indices, int count);

/* `t` with `value`, cast and broadcast, in place of that gather. The last duplicate wins. */
Tensor *tensor_scatter(Ctx *c, Tensor *t, int axis, Tensor *const *indices, int count,
                       Tensor *value);

/* The same, but each duplicate in turn is combined with what is there, by `op`: add, multiply,
 * minimum or maximum; or it is copied. Only add and copy have derivatives. */
Tensor *tensor_scatter_by(Ctx *c, Op op, Tensor *t, int axis, Tensor *const *indices, int count,
                          Tensor *value);

/* t[mask], for a bool mask over leading axes of `t` with exactly `count` true elements. The
 * caller computes the mask, then its sum. Of tensor_iota, this gives the true positions. */
Tensor *tensor_compress(Ctx *c, Tensor *t, Tensor *mask, int64_t count);

/* NumPy's matmul: vectors, broadcast batches, promotion. */
Tensor *tensor_matmul(Ctx *c, Tensor *a, Tensor *b);
