#include "plan/large.h"

#include "plan/explain.h"
#include "plan/run.h"

/* Results that go to their places in memory, so that the boxes may come in any order. */
typedef struct {
    Pass pass;
    Buffer *out;
    Layout region;
    Buffer *tile; /* of a product, while its inner axis is gone through */
    Carry carry;
} Placing;

/* Allocates the result of `t` unless there is a place already, and runs the pass. */
static PassOutcome place(Ctx *c, Placing *p, Tensor *t) {
    PassOutcome outcome = pass_plan(c, &p->pass);
    bool is_new = !p->out;
    if (outcome == PASS_READY) {
        if (is_new) p->out = c->engine->device->allocate(c, node_bytes(t));
        outcome = p->out ? pass_run(c, &p->pass) : PASS_FAILED;
    }
    if (is_new && outcome == PASS_READY) {
        if (c->engine->explain) explain_result(c->engine->explain, t, false);
        node_become_data(t, p->out);
    } else if (is_new) {
        buffer_release(p->out);
    }
    buffer_release(p->tile);
    buffer_release(p->carry.state);
    pass_free(&p->pass);
    return outcome;
}

static bool write_part(Ctx *c, Pass *pass, const Box *box, Tensor *const *parts) {
    const Placing *p = (Placing *)pass;
    Layout region = box_layout(box, &p->region);
    return write_region(c, parts[0], p->out, &region);
}

PassOutcome write_in_parts(Ctx *c, Tensor *t, Buffer *out, const Layout *region) {
    Placing p = {{.shape = region->shape, .take = write_part}, .out = out, .region = *region};
    pass_add(&p.pass, t, out ? NULL : t);
    return place(c, &p, t);
}

/* Products. The pass runs over the axes of the result, and then the inner axis. */

static Shape without_inner(Shape shape) {
    shape.rank--;
    return shape;
}

static DType product_dtype(const Pass *pass) { return dtypes[pass->operands[0].t->dtype].compute; }

/* If only the inner axis is cut, the result is its own tile. */
static double tile_bytes(const Pass *pass, const Shape *box) {
    Shape tile = without_inner(*box);
    if (!(pass_cut_axes(pass, box) & ~pass->inner)) return 0;
    return (double)shape_size(&tile) * (double)dtype_size(product_dtype(pass));
}

static bool place_tile(Ctx *c, const Placing *p, DType dtype, const Box *box) {
    Layout region = box_layout(box, &p->region);
    Tensor *tile = tensor_from_buffer(c, dtype, &box->shape, p->tile);
    bool ok = tile && write_region(c, tile, p->out, &region);
    tensor_release(tile);
    return ok;
}

static bool multiply_parts(Ctx *c, Pass *pass, const Box *box, Tensor *const *parts) {
    Placing *p = (Placing *)pass;
    const Device *device = c->engine->device;
    int inner = box->shape.rank - 1;
    p->carry.done = box->start[inner];
    p->carry.last = box->start[inner] + box->shape.dims[inner] == pass->shape.dims[inner];
    size_t size = (size_t)tile_bytes(pass, &box->shape);
    if (!p->tile && !(p->tile = size ? device->allocate(c, size) : buffer_retain(p->out)))
        return false;
    Array in[2];
    bool is_carried = p->carry.done || !p->carry.last;
    if (!as_arrays(c, parts, 2, in) ||
        !engine_run(
            c, &(Command){COMMAND_MATMUL, in, 2, p->tile, .carry = is_carried ? &p->carry : NULL}))
        return false;
    note_read(parts, 2);
    if (!p->carry.last) return true;

    Box results = *box;
    results.shape = without_inner(box->shape);
    bool ok = !size || place_tile(c, p, product_dtype(pass), &results);
    buffer_release(p->tile);
    buffer_release(p->carry.state);
    p->tile = p->carry.state = NULL;
    return ok;
}

void pass_over_product(Pass *pass, Tensor *t) {
    pass->shape = tensor_shape(t);
    int inner = pass->shape.rank++;
    pass->shape.dims[inner] = t->inputs[0]->dims[t->rank - 1];
    pass->inner = 1U << inner;
    pass_add(pass, t->inputs[0], t)->axes[t->rank - 1] = (int8_t)inner;
    pass_add(pass, t->inputs[1], NULL)->axes[t->rank - 2] = (int8_t)inner;
}

static PassOutcome multiply_in_parts(Ctx *c, Tensor *t) {
    if (t->rank == MAX_RANK) return PASS_IMPOSSIBLE;
    Shape shape = tensor_shape(t);
    Placing p = {{.overhead = tile_bytes, .take = multiply_parts, .stores_parts = true},
                 .region = layout_dense(&shape)};
    pass_over_product(&p.pass, t);
    return place(c, &p, t);
}

PassOutcome compute_in_parts(Ctx *c, Tensor *t) {
    switch (t->kind) {
    case NODE_REDUCE: return fold_in_parts(c, t);
    case NODE_MATMUL: return multiply_in_parts(c, t);
    case NODE_SCAN:
    case NODE_COMPRESS: return spool_in_parts(c, t, true);
    case NODE_CONCAT: /* these write their inputs to their places, in parts if need be */
    case NODE_UPDATE:
    case NODE_SCATTER: return PASS_IMPOSSIBLE;
    default: break;
    }
    Tensor *fold = fold_to_share(t);
    if (fold) return compute_first(c, fold);
    Shape shape = tensor_shape(t);
    Layout whole = layout_dense(&shape);
    return write_in_parts(c, t, NULL, &whole);
}
