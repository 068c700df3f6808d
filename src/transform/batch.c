/* batch.c: makes each node over again with one more axis, which always comes first. An input that
 * is the same for the whole batch stays as it is wherever it can. */
#include <string.h>

#include "transform/routines.h"
#include "transform/sweep.h"

typedef struct {
    Ctx *c;
    int64_t size;
    const Origin *origin;
    Tensor *const *batches; /* of its inputs; NULL for those that have none */
} Batching;

static Shape with_batch(int64_t size, const Tensor *t) {
    Shape shape = {t->rank + 1, {size}};
    memcpy(shape.dims + 1, t->dims, (size_t)t->rank * sizeof *t->dims);
    return shape;
}

static bool has_room(Ctx *c, const Tensor *t) {
    return t->rank < MAX_RANK ||
           refuse(c, ERR_LIMIT, "a batch would pass the highest rank, %d", MAX_RANK);
}

/* Input i, borrowed, for a node that broadcasts. */
static Tensor *either(const Batching *b, int i) {
    return b->batches[i] ? b->batches[i] : b->origin->inputs[i];
}

/* Input i with the batch axis, even if it must be repeated. */
static Tensor *whole(const Batching *b, int i) {
    Shape shape = with_batch(b->size, b->origin->inputs[i]);
    return tensor_broadcast(b->c, either(b, i), &shape);
}

static Layout batch_region(const Batching *b) {
    Layout one = origin_region(b->origin);
    Layout all = {{one.shape.rank + 1, {b->size}}, {b->origin->inputs[0]->size}, one.offset};
    for (int i = 0; i < one.shape.rank; i++) {
        all.shape.dims[i + 1] = one.shape.dims[i];
        all.strides[i + 1] = one.strides[i];
    }
    return all;
}

/* The shape of a batch of scalars that broadcasts against a batch of arrays of this rank. */
static Shape column(int64_t size, int rank) {
    Shape shape = {rank + 1, {size}};
    for (int i = 1; i <= rank; i++) shape.dims[i] = 1;
    return shape;
}

static Tensor *batch_map(const Batching *b) {
    Tensor *in[MAX_ARITY] = {0};
    Shape scalars = column(b->size, b->origin->result->rank);
    for (int i = 0; i < b->origin->count; i++)
        in[i] = b->batches[i] && b->batches[i]->rank == 1
                    ? tensor_reshape(b->c, b->batches[i], &scalars)
                    : tensor_retain(either(b, i));
    Tensor *result = tensor_map(b->c, b->origin->op, in);
    for (int i = 0; i < MAX_ARITY; i++) tensor_release(in[i]);
    return result;
}

static Tensor *remake_from_wholes(const Batching *b, Tensor *const *in) {
    const Origin *origin = b->origin;
    if (origin->kind == NODE_CONCAT)
        return tensor_concat(b->c, in, origin->count, origin->axis + 1);
    if (origin->kind == NODE_UPDATE) {
        Layout region = batch_region(b);
        return tensor_update(b->c, in[0], &region, in[1]);
    }
    Tensor *alias = tensor_with_derivatives(b->c, in[0], origin->count > 1 ? in[1] : NULL);
    tensor_replace(&alias, tensor_to(b->c, alias, origin->result->site));
    return alias;
}

/* A concat, an update or an alias, whose inputs all need the batch axis. */
static Tensor *batch_wholes(const Batching *b) {
    Tensors in = {0};
    bool ok = true;
    for (int i = 0; ok && i < b->origin->count; i++) ok = tensors_add(b->c, &in, whole(b, i));
    Tensor *result = ok ? remake_from_wholes(b, in.items) : NULL;
    tensors_free(&in);
    return result;
}

/* Indices that differ along the batch need its axis beside theirs, at `axis`. If the array that
 * they index has it too, they are joined by one that counts along it. */
typedef struct {
    Tensors indices;
    int batch_axis; /* where it must be in that array and in the values */
    int axis;       /* of the first index */
} Picks;

static bool batch_picks(const Batching *b, int first, bool array_is_batched, Picks *p) {
    const Origin *origin = b->origin;
    bool differ = false;
    for (int i = first; i < origin->count; i++) differ |= b->batches[i] != NULL;
    *p = (Picks){.batch_axis = differ ? origin->axis : 0, .axis = origin->axis + !differ};
    Shape counter = column(b->size, origin->inputs[first]->rank);
    bool ok =
        !differ || !array_is_batched || tensors_add(b->c, &p->indices, tensor_iota(b->c, &counter));
    for (int i = first; ok && i < origin->count; i++)
        ok = tensors_add(b->c, &p->indices, tensor_retain(either(b, i)));
    return ok;
}

static Tensor *batch_gather(const Batching *b) {
    Ctx *c = b->c;
    Picks p;
    Tensor *t = NULL;
    if (batch_picks(b, 1, b->batches[0] != NULL, &p)) {
        t = tensor_move_axis(c, either(b, 0), 0, b->batches[0] ? p.batch_axis : 0);
        tensor_replace(&t, tensor_gather(c, t, p.axis, p.indices.items, (int)p.indices.count));
        tensor_replace(&t, tensor_move_axis(c, t, p.batch_axis, 0));
    }
    tensors_free(&p.indices);
    return t;
}

static Tensor *batch_scatter(const Batching *b) {
    Ctx *c = b->c;
    Picks p;
    Tensor *t = NULL;
    if (batch_picks(b, 2, true, &p)) {
        Tensor *values = whole(b, 1);
        t = whole(b, 0);
        tensor_replace(&values, tensor_move_axis(c, values, 0, p.batch_axis));
        tensor_replace(&t, tensor_move_axis(c, t, 0, p.batch_axis));
        tensor_replace(&t, tensor_scatter_by(c, b->origin->op, t, p.axis, p.indices.items,
                                             (int)p.indices.count, values));
        tensor_replace(&t, tensor_move_axis(c, t, p.batch_axis, 0));
        tensor_release(values);
    }
    tensors_free(&p.indices);
    return t;
}

/* The mask is the same for all: counting a batched one has disturbed the trace. */
static Tensor *batch_compress(const Batching *b) {
    Ctx *c = b->c;
    Tensor *mask = b->origin->inputs[1];
    Tensor *t = tensor_move_axis(c, b->batches[0], 0, mask->rank);
    tensor_replace(&t, tensor_compress(c, t, mask, b->origin->result->dims[0]));
    tensor_replace(&t, tensor_move_axis(c, t, 1, 0));
    return t;
}

/* One matrix times a batch of vectors is a single product, of their transposes. */
static Tensor *batch_product(const Batching *b) {
    Ctx *c = b->c;
    const Tensor *one = b->origin->result;
    if (b->batches[0] || one->rank > 2 || one->dims[1] > 1)
        return tensor_matmul(c, either(b, 0), either(b, 1));
    Tensor *rows = tensor_move_axis(c, b->batches[1], 1, 2);
    Tensor *t = tensor_move_axis(c, b->origin->inputs[0], 0, 1);
    tensor_replace(&t, tensor_matmul(c, rows, t));
    tensor_replace(&t, tensor_move_axis(c, t, 1, 2));
    tensor_release(rows);
    return t;
}

static Tensor *batch_node(Ctx *c, const void *size, const Origin *origin, Tensor *const *batches) {
    Batching b = {c, *(const int64_t *)size, origin, batches};
    for (int i = 0; i < origin->count; i++)
        if (!has_room(c, origin->inputs[i])) return NULL;
    if (!has_room(c, origin->result)) return NULL;
    Layout region;
    switch (origin->kind) {
    case NODE_VIEW: region = batch_region(&b); return tensor_view(c, batches[0], &region);
    case NODE_MAP: return batch_map(&b);
    case NODE_CAST: return tensor_cast(c, batches[0], origin->result->dtype);
    case NODE_REDUCE: return tensor_reduce(c, origin->fold, batches[0], origin->axes << 1, true);
    case NODE_SCAN: return tensor_scan(c, origin->fold, batches[0], origin->axis + 1);
    case NODE_GATHER: return batch_gather(&b);
    case NODE_SCATTER: return batch_scatter(&b);
    case NODE_COMPRESS: return batch_compress(&b);
    case NODE_MATMUL: return batch_product(&b);
    case NODE_ROUTINE: return routine_batch(c, origin, batches);
    default: break;
    }
    if (origin->kind != NODE_BITCAST || origin_is_alias(origin)) return batch_wholes(&b);
    return tensor_bitcast(c, batches[0], origin->result->dtype);
}

bool transform_batch(Ctx *c, const Trace *trace, int64_t size, const Tensors *outputs,
                     const Tensors *batches, Tensors *results) {
    bool ok = sweep(c, &(Sweep){trace, false, batch_node, &size}, batches, outputs, results);
    for (size_t i = 0; ok && i < results->count; i++) {
        if (results->items[i] || !(ok = has_room(c, outputs->items[i]))) continue;
        Shape shape = with_batch(size, outputs->items[i]);
        ok = (results->items[i] = tensor_broadcast(c, outputs->items[i], &shape)) != NULL;
    }
    return ok;
}
