#include "transform/spread.h"

#include "plan/engine.h"
#include "transform/rules.h"

/* Takes `changed`. The old total goes first, so that the engine can work in place. */
static bool keep_total(Ctx *c, Tensor **total, Tensor *changed) {
    return tensor_replace(total, changed) && tensor_settle(c, changed);
}

bool spread_gather(Ctx *c, Tensor **total, const Tensor *source, int axis, Tensor *const *indices,
                   int count, Tensor *g) {
    if (!*total) *total = tensor_zeros_like(c, source);
    return keep_total(c, total, tensor_scatter_by(c, OP_add, *total, axis, indices, count, g));
}

/* The same, where `places` counts through the first `axes` axes as if they were one. Takes it. */
static bool spread_places(Ctx *c, Tensor **total, const Tensor *source, int axes, Tensor *places,
                          Tensor *g) {
    Shape shape = tensor_shape(source), flat = {1, {1}};
    for (int i = 0; i < source->rank; i++) {
        if (i < axes)
            flat.dims[0] *= source->dims[i];
        else
            flat.dims[flat.rank++] = source->dims[i];
    }
    if (!*total) *total = tensor_zeros_like(c, source);
    Tensor *changed = tensor_reshape(c, *total, &flat);
    tensor_replace(&changed, tensor_scatter_by(c, OP_add, changed, 0, &places, 1, g));
    tensor_replace(&changed, tensor_reshape(c, changed, &shape));
    tensor_release(places);
    return keep_total(c, total, changed);
}

bool spread_compress(Ctx *c, Tensor **total, const Tensor *source, Tensor *mask, Tensor *g) {
    Shape shape = tensor_shape(mask);
    Tensor *places = tensor_iota(c, &shape);
    tensor_replace(&places, tensor_compress(c, places, mask, g->dims[0]));
    return spread_places(c, total, source, mask->rank, places, g);
}

/* Reorders and flips the axes of `region`, and of `other` with it, so that its strides fall and are
 * not negative. */
static void follow_memory(Layout *region, Layout *other) {
    Layout *both[] = {region, other};
    for (int i = 0; i < region->shape.rank; i++) {
        bool flips = region->strides[i] < 0;
        for (int k = 0; flips && k < 2; k++) {
            both[k]->offset += (both[k]->shape.dims[i] - 1) * both[k]->strides[i];
            both[k]->strides[i] *= -1;
        }
        for (int j = i; j > 0 && region->strides[j] > region->strides[j - 1]; j--) {
            for (int k = 0; k < 2; k++) {
                int64_t *dims = both[k]->shape.dims, *strides = both[k]->strides;
                int64_t size = dims[j], stride = strides[j];
                dims[j] = dims[j - 1], strides[j] = strides[j - 1];
                dims[j - 1] = size, strides[j - 1] = stride;
            }
        }
    }
}

/* Of a region that follows memory. */
static bool may_overlap(const Layout *region) {
    int64_t reach = 0;
    for (int i = region->shape.rank - 1; i >= 0; i--) {
        if (region->shape.dims[i] > 1 && region->strides[i] <= reach) return true;
        reach += (region->shape.dims[i] - 1) * region->strides[i];
    }
    return false;
}

static bool spread_windows(Ctx *c, Tensor **total, const Tensor *source, const Layout *region,
                           Tensor *g) {
    Tensor *places = tensor_iota(c, &(Shape){1, {source->size}});
    tensor_replace(&places, tensor_view(c, places, region));
    return spread_places(c, total, source, source->rank, places, g);
}

static bool spread_region(Ctx *c, Tensor **total, const Tensor *source, const Layout *region,
                          Tensor *g) {
    Tensor *part = *total ? tensor_view(c, *total, region) : NULL;
    tensor_replace(&part, *total ? tensor_binary(c, OP_add, part, g) : tensor_retain(g));
    if (!*total) *total = tensor_zeros_like(c, source);
    tensor_replace(&part, tensor_update(c, *total, region, part));
    return keep_total(c, total, part);
}

/* For a view that repeats nothing by a stride of 0. */
static bool spread_distinct(Ctx *c, Tensor **total, const Tensor *source, const Layout *region,
                            Tensor *g) {
    Layout ordered = *region, back = layout_dense(&region->shape);
    follow_memory(&ordered, &back);
    if (may_overlap(&ordered)) return spread_windows(c, total, source, region, g);
    if (g->size < source->size) return spread_region(c, total, source, region, g);
    Shape shape = tensor_shape(source);
    Tensor *term = tensor_view(c, g, &back);
    tensor_replace(&term, tensor_reshape(c, term, &shape));
    return add_term(c, total, term);
}

bool spread_view(Ctx *c, Tensor **total, const Tensor *source, Layout region, Tensor *g) {
    Axes repeated = 0;
    for (int i = 0; i < region.shape.rank; i++) {
        if (region.strides[i] || region.shape.dims[i] == 1) continue;
        repeated |= 1U << i;
        region.shape.dims[i] = 1;
    }
    g = repeated ? tensor_reduce(c, FOLD_SUM, g, repeated, true) : tensor_retain(g);
    bool ok = g && spread_distinct(c, total, source, &region, g);
    tensor_release(g);
    return ok;
}
